import pytest

from tests.console.visitor import Visitor
from tests.support.browser import chromium, find_chromium
from tests.support.fixtures import need


# Not for the whole session: while Playwright runs, its thread can run no other event loop.
@pytest.fixture(scope="module")
def browser():
    need(find_chromium(), "Chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens the console. The test fails on any script error, policy violation or outside call."""
    visitors = []

    def open_console(server, page="", **options):
        visitors.append(Visitor(browser.new_context(**options), server))
        return visitors[-1].open(page)

    yield open_console
    for visitor in visitors:
        visitor.page.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
