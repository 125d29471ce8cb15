"""MkDocs hooks that let the same Markdown serve in a clone and as a site."""

import re
import shutil
import tempfile
from pathlib import Path

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
PAGES = {"index.md": "README.md"} | {
    page: page for page in ("CHANGELOG.md", "seeds/pile-on.md", "seeds/steal-the-pile.md")
}
SOURCES = tempfile.TemporaryDirectory()


@event_priority(100)
def on_config(config):
    """Lay the folders out as they are installed, which is how mkdocstrings must see them."""
    package = Path(SOURCES.name, "pilegym")
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "app", package)
    for folder in ("agents", "envs", "seeds", "train"):
        shutil.copytree(ROOT / folder, package / folder)
    config.plugins["mkdocstrings"].config.handlers["python"]["paths"] = [SOURCES.name]


def on_files(files, config):
    """Add the pages that lie outside docs/, and a page for each source file that one links to."""
    for page, path in PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / path)))
    manual = "".join(page.content_string for page in files.documentation_pages())
    for path in sorted(set(re.findall(r"\]\(\.\./([^)]+\.py)\)", manual))):
        listing = f"# {path}\n\n````python\n{(ROOT / path).read_text(encoding='utf-8')}````\n"
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, f"{path}.md", content=listing, inclusion=unlisted))


def on_page_markdown(markdown, **_):
    """On the site, docs/ and the folder above it are one."""
    markdown = re.sub(r"\]\((?:\.\./|docs/)", "](", markdown).replace("](README.md", "](index.md")
    return re.sub(r"(\]\([^)]+\.py)\)", r"\1.md)", markdown)
