"""Chromium's software WebGPU at the other end of a `Link`, with the test in place of Jupyter."""

import base64
import json
import shutil
import time
from contextlib import contextmanager

from jupyter_lab import LAPTOP, PATIENCE
from playwright.sync_api import sync_playwright

WEBGPU = ["--enable-unsafe-webgpu"]

# Notes the page's live buffers, its launches, and its devices, so that a test can lose one.
SPY = """
if (globalThis.GPUDevice) {
  const spy = (globalThis.spy = { buffers: new Set(), devices: [], grids: [] });
  const after = (owner, name, note) => {
    const original = owner.prototype[name];
    owner.prototype[name] = function (...values) {
      const result = original.apply(this, values);
      note(this, result, values);
      return result;
    };
  };
  after(GPUDevice, "createBuffer", (_, buffer) => spy.buffers.add(buffer));
  after(GPUBuffer, "destroy", (buffer) => spy.buffers.delete(buffer));
  after(GPUAdapter, "requestDevice", (_, opening) => opening.then((d) => spy.devices.push(d)));
  after(GPUComputePassEncoder, "dispatchWorkgroups", (_, __, [x, y, z]) => {
    spy.grids.push(x * y * z);
    spy.onLaunch?.();
  });
}
"""
AS_A_REAL_GPU = """
Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => false });
"""
_MOUNT = """async ([code, key]) => {
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  const widget = (await import(url)).default();
  const end = ((globalThis.ends ??= {})[key] = { outbox: [] });
  const model = {
    on: (_, listener) => { end.listener = listener; },
    off: () => {},
    send: (content, _, buffers) =>
      end.outbox.push([JSON.stringify(content), buffers.map((b) => new Uint8Array(b).toBase64())]),
  };
  widget.initialize({ model });
  end.remove = widget.render({ model });
}"""
_EXCHANGE = """([key, inbox]) => {
  for (const [content, buffers] of inbox) {
    const views = buffers.map((text) => new DataView(Uint8Array.fromBase64(text).buffer));
    ends[key].listener(JSON.parse(content), views);
  }
  return ends[key].outbox.splice(0);
}"""


@contextmanager
def chromium(flags=WEBGPU):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


def new_page(browser, *scripts, address="http://localhost/"):
    """An empty page that seems to come from `address`. No request leaves the browser."""
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(PATIENCE)
    for script in (SPY, *scripts):
        page.add_init_script(script)
    if address:
        page.route("**/*", lambda route: route.fulfill(content_type="text/html", body="<p>"))
        page.goto(address)
    return page


class Wire:
    """Carries a link's messages to and from its pages. `sent` and `received` keep them all."""

    def __init__(self, link, *pages):
        self.link, self.pages, self.sent, self.received = link, [], [], []
        self._key, self._delivered = link.model_id, 0
        link.send = lambda content, buffers=(): self.sent.append((content, buffers))
        link._set_alarm = lambda: None  # A test calls `give_up` itself.
        for page in pages:
            self.open(page)

    def open(self, page):
        page.evaluate(_MOUNT, [self.link._esm, self._key])
        self.pages.append(page)

    def remove_view(self, page):
        page.evaluate("(key) => ends[key].remove()", self._key)

    def drop(self):
        """Lose the messages that are on their way to the pages."""
        self._delivered = len(self.sent)

    def until(self, is_done):
        deadline = time.monotonic() + PATIENCE / 1000
        while not is_done():
            assert time.monotonic() < deadline, "the page did not answer"
            inbox = [
                (json.dumps(content, allow_nan=False), [base64.b64encode(b).decode() for b in data])
                for content, data in self.sent[self._delivered :]
            ]
            self.drop()
            answers = [
                a for page in self.pages for a in page.evaluate(_EXCHANGE, [self._key, inbox])
            ]
            for content, data in answers:
                self.received.append((json.loads(content), [base64.b64decode(b) for b in data]))
                self.link.receive(*self.received[-1])
            if not answers:
                time.sleep(0.01)

    def settle(self):
        """Until the page has said hello, and has answered every job."""
        self.until(lambda: self.received and not self.link.is_waiting)


def payload(messages):
    """The bytes in these messages' buffers."""
    return sum(len(buffer) for _, buffers in messages for buffer in buffers)
