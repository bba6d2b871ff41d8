"""The `%%exercise NAME` cell."""

from functools import partial
from typing import Any

from IPython import get_ipython
from IPython.core.magic import no_var_expand
from IPython.display import display as show_widget

from gpulab.course import display
from gpulab.course.cells import NO_SOLUTION, exercise_name, without_solution
from gpulab.course.exercise import Exercise
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.judge import differs_on_device, examine
from gpulab.course.registry import exercises, find
from gpulab.course.resuming import explain_name_error, load_released_exercises
from gpulab.course.session import note_run, passed_here
from gpulab.course.timing import AnswerTimer
from gpulab.errors import Error
from gpulab.lab.access.buttons import with_buttons
from gpulab.lab.magics import as_in_editor
from gpulab.runtime.device import device


def register(shell: Any) -> None:
    """Add `%%exercise` to an IPython shell, and advice for a lesson that is resumed halfway."""

    def exercise(line: str, cell: str) -> None:
        """%%exercise NAME [--no-solution]

        Judge the WGSL in this cell. If it passes, it becomes a Kernel called NAME.
        """
        try:
            reveal = NO_SOLUTION not in line.lower().split()
            _run(_find(exercise_name(line)), as_in_editor(shell, cell), shell.user_ns, reveal)
        except (Error, KeyboardInterrupt) as error:
            text = str(error) or "Stopped before the verdict. Run the cell again when you like."
            display.show(text, display.notice_html(text))

    def starter(line: str) -> None:
        """%exercise NAME

        Add a new cell below, with the exercise's starter.
        """
        cell = _find(exercise_name(line)).cell
        shell.set_next_input(without_solution(cell) if NO_SOLUTION in line else cell)

    shell.register_magic_function(no_var_expand(starter), "line", "exercise")
    # Otherwise IPython would evaluate any {braces} on the magic's line.
    shell.register_magic_function(no_var_expand(exercise), "cell")
    if not hasattr(shell, "gpulab_explainer"):  # The extension can be loaded more than once.
        shell.gpulab_explainer = partial(explain_name_error, shell)
        shell.events.register("post_run_cell", shell.gpulab_explainer)


def _find(name: str) -> Exercise:
    if name not in {exercise.name for exercise in exercises()}:
        load_released_exercises()
    return find(name)


def _run(exercise: Exercise, source: str, names: dict[str, Any], reveal: bool) -> None:
    """Judge an answer, and show the verdict."""
    verdict, symptoms, note = exercise.judge(source), None, ""
    answer = exercise.kernel(source) if verdict.passed else None
    note_run(exercise.name, source, answer)
    if answer:
        names[exercise.name] = answer
        note = _try_on_device(exercise, answer)
    elif verdict.outcome == "not solved yet":
        note = "Edit the cell and run it again."
        if exercise.repair:
            symptoms = examine(exercise, source)
            note = "This is how the kernel fares as it stands. Change it and run the cell again."
    elif exercise.name in passed_here and names.get(exercise.name) is passed_here[exercise.name]:
        note = f"`{exercise.name}` is still your last answer that passed."
    text = f"{verdict!r}\n{note}".strip()
    page = display.cell_html(exercise, verdict, note, symptoms, reveal and exercise.offers_solution)
    if source.split() != exercise.starter.split():
        page += display.starter_html(exercise.cell if reveal else without_solution(exercise.cell))
    if unsafe := (symptoms or verdict).unsafe:
        linked, viewer = with_buttons(page, unsafe.report)
        display.show(text, linked)
        show_widget(viewer)
    else:
        display.show(text, page)
    # A software adapter's time would say little, but the page may have a GPU.
    can_time = exercise.offers_solution and not exercise.missing_features
    if answer and can_time and device().is_software and hasattr(get_ipython(), "kernel"):
        show_widget(AnswerTimer(exercise, answer, with_solution=reveal))


def _try_on_device(exercise: Exercise, answer: Answer) -> str:
    """Run a passing answer for real, and say how that went."""
    count = len(exercise.sizes) + len(exercise.more_sizes)
    simulated = f"Right and safe at all {count} sizes in the simulator"
    if exercise.missing_features:
        return f"{simulated}, which is what counts. {display.cannot_launch(exercise)}"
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
