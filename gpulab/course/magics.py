"""The `%%exercise NAME` cell."""

from typing import Any

from IPython.core.magic import no_var_expand
from IPython.display import display as show

from gpulab.course import display
from gpulab.course.cells import NO_SOLUTION, exercise_name
from gpulab.course.exercise import Exercise
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.judge import differs_on_device, examine
from gpulab.course.registry import find
from gpulab.course.work import passed_here
from gpulab.errors import Error
from gpulab.runtime.device import device


def register(shell: Any) -> None:
    """Add `%%exercise` to an IPython shell."""

    def exercise(line: str, cell: str) -> None:
        """%%exercise NAME [--no-solution]

        Judge the WGSL in this cell. If it passes, it becomes a Kernel called NAME.
        """
        try:
            reveal = NO_SOLUTION not in line.lower().split()
            text, html = _run(find(exercise_name(line)), cell, shell.user_ns, reveal)
        except (Error, KeyboardInterrupt) as error:
            text = str(error) or "Stopped before the verdict. Run the cell again when you like."
            html = display.notice_html(text)
        show({"text/plain": text, "text/html": html}, raw=True)

    # Otherwise IPython would evaluate any {braces} on the magic's line.
    shell.register_magic_function(no_var_expand(exercise), "cell")


def _run(exercise: Exercise, source: str, names: dict[str, Any], reveal: bool) -> tuple[str, str]:
    """Judge an answer, and return what to show, as text and as HTML."""
    verdict, symptoms, note = exercise.judge(source), None, ""
    if verdict.passed:
        note = _adopt(exercise, source, names)
    elif verdict.outcome == "not solved yet":
        note = "Edit the cell and run it again."
        if exercise.repair:
            symptoms = examine(exercise, source)
            note = "This is how the kernel fares as it stands. Mend it and run the cell again."
    elif exercise.name in passed_here and names.get(exercise.name) is passed_here[exercise.name]:
        note = f"`{exercise.name}` is still your last answer that passed."
    text = f"{verdict!r}\n{note}".strip()
    return text, display.cell_html(exercise, verdict, note, symptoms, reveal)


def _adopt(exercise: Exercise, source: str, names: dict[str, Any]) -> str:
    """Give the notebook a passing answer as a kernel, try it for real, and say how that went."""
    names[exercise.name] = passed_here[exercise.name] = answer = exercise.kernel(source)
    simulated = f"Right and safe at all {len(exercise.sizes)} sizes in the simulator"
    try:
        case = differs_on_device(exercise, answer)
    except Error as error:
        return f"{simulated}, which is what counts, but {device().name} cannot run it: {error}"
    if case:
        return (
            f"{simulated}, which is what counts, but {device().name} gives other values at "
            f"{spell(case.sizes)}. Does it lean on something that WGSL leaves open, such as "
            "infinity, NaN or pow() of a negative number?"
        )
    return f"{simulated}, and right on {device().name}. `{exercise.name}` is now your Kernel."
