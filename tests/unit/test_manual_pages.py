"""The manual's generated page is current, and its links lead somewhere."""

import re

from pinlab import paths
from pinlab.declarations import reference

PAGES = [paths.ROOT / "README.org", *sorted((paths.ROOT / "docs").glob("*.org"))]


def test_the_option_reference_is_that_of_the_schema():
    assert (paths.ROOT / "docs/options.org").read_text() == reference.page(), reference.__doc__


def test_every_link_has_a_target_and_every_page_a_link():
    linked = {
        (page.parent / name).resolve()
        for page in PAGES
        for name in re.findall(r"\[\[file:([^]:]+)", page.read_text())
    }
    assert [path for path in linked if not path.exists()] == []
    assert [page.name for page in PAGES[1:] if page not in linked] == []
