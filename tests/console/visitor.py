"""A person at the console."""

import base64
from zlib import crc32

from playwright.sync_api import expect

from tests.support.browser import SETTLED
from tests.support.calibrations import AXIS

HOSTILE = "<img src=x onerror=alert(1)> & \"'#?/{task}"
PATIENCE_MS = 30_000

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, content, modified] of files) {
    const bytes = Uint8Array.from(atob(content), c => c.charCodeAt());
    dataTransfer.items.add(new File([bytes], name, { lastModified: modified }));
  }
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector("main").dispatchEvent(event);
}"""

expect.set_options(timeout=PATIENCE_MS)


def table_of(scans, axis=AXIS, **columns):
    """A CSV file of {sample's name: values}. Each keyword is a column with one value."""
    rows = [["sample_id", *columns, *axis]]
    rows += [[name, *columns.values(), *values] for name, values in scans.items()]
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def dropped(files):
    """The argument of DROP. Files of the same content have the same date, as one file would."""
    return [[name, base64.b64encode(each).decode(), crc32(each)] for name, each in files.items()]


class Visitor:
    def __init__(self, context, server):
        self.server = server
        self.url = server.url
        self.faults = []
        self.page = page = context.new_page()
        self.main = page.locator("main")
        self.dialog = page.get_by_role("dialog")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        # The browser also logs each refusal, which the pages handle.
        refusal = "responded with a status of 4" in message.text
        expected = refusal and "/static/" not in message.location["url"]
        # A page may still be polling when the test stops its server.
        expected |= (
            "net::ERR_CONNECTION_" in message.text and self.server.process.poll() is not None
        )
        if message.type in ("error", "warning") and not expected:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.startswith(f"{self.url}/"):
            self.faults.append(request.url)

    def open(self, page):
        """A page other than the one on show."""
        self.page.evaluate("document.querySelector('main')?.setAttribute('aria-busy', 'true')")
        self.page.goto(f"{self.url}/#/{page}")
        self.page.wait_for_selector(SETTLED)
        return self

    def drop(self, files):
        """`files` are {name: content}."""
        self.page.evaluate(DROP, dropped(files))

    def field(self, label):
        return (self.dialog if self.dialog.count() else self.main).get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def sees(self, *texts):
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def sees_verdict(self, word):
        expect(self.page.locator(".verdict .word")).to_have_text(word)

    def confirm(self, reason, fields=None):
        """Fill in the open dialog, and send it from the keyboard."""
        expect(self.dialog).to_be_visible()
        for label, text in {**(fields or {}), "Reason": reason}.items():
            self.field(label).fill(text)
        self.page.keyboard.press("Enter")

    def sign_in(self, headers):
        self.field("Key").fill(headers["Authorization"].split()[1])
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()
        self.page.wait_for_selector(SETTLED)
        return self
