"""A page that a test speaks for, so that Python's side of a `Link` is tried without a browser."""

import numpy as np

LIMITS = {
    "maxBufferSize": 2**28,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupStorageSize": 16384,
    "maxStorageBufferBindingSize": 2**27,
}


def facts(name="Laptop GPU", is_software=False, features=(), **limits):
    """What page/gpu.js tells of an adapter."""
    return {
        "name": name,
        "vendor": "acme",
        "isSoftware": is_software,
        "features": list(features),
        "limits": LIMITS | limits,
    }


class ScriptedPage:
    """`jobs` are the messages with a job that it has yet to answer."""

    def __init__(self, link, name="tab"):
        self.link, self.name, self.jobs, self.others = link, name, [], []
        link.send = lambda content, buffers=(): self._take(content)

    def _take(self, content):
        (self.jobs if content["kind"] == "job" else self.others).append(content)

    def say(self, kind, buffers=(), **content):
        self.link.receive({"kind": kind, "page": self.name, **content}, buffers)
        return self

    def hello(self, **told):
        return self.say("hello", gpu=facts(**told))

    def answer(self, seconds=1e-3, error=0):
        """Answer the oldest job with its reference's first blocks, off by `error`. Returns it."""
        message = self.jobs.pop(0)
        blocks, buffers = [], []
        for expected in self.link._requests[message["id"]].job.expected:
            values = expected.values.reshape(-1)[: expected.returned * expected.block]
            blocks.append(list(range(-(-values.size // expected.block))))
            buffers.append(np.asarray(values + error, expected.dtype).tobytes())
        timing = {"samples": [seconds] * 3, "calls": 1, "clock": "gpu"}
        self.say("result", buffers, id=message["id"], timing=timing, blocks=blocks)
        return message["job"]

    def answer_as_fast_as(self, flops):
        """Answer the matmuls that measure its speed."""
        while self.jobs and not (job := self.jobs[0]["job"])["outputs"]:
            side = np.sqrt(job["buffers"][0]["size"] / 4)
            self.answer(2 * side**3 / flops)
