from concurrent.futures import ThreadPoolExecutor

import gpulab as gl


def test_launches_on_other_threads_are_reported_as_unchecked():
    x = gl.ones(4)

    def partly_elsewhere():
        with ThreadPoolExecutor(2) as pool:
            return x + sum(pool.map(gl.exp, [x, x]), x)

    report = gl.check(partly_elsewhere)
    assert (len(report.launches), report.unchecked, report.ok) == (3, 2, False)
    for text in repr(report), report._repr_html_():
        assert "2 launches on other threads" in text
    assert gl.check(lambda: gl.zeros(4) + x[gl.arange(4)]).unchecked == 0
