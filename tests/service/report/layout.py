"""Checks that a page can be read whole at the width that it has."""

_FAULTS = """() => {
  const width = document.documentElement.clientWidth, faults = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, range = document.createRange();
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    if (!node.data.trim() || !box.width || !node.parentElement.checkVisibility()) continue;
    if (box.left < 0 || box.right > width + 0.5) faults.push(`cut off: ${node.data}`);
    if (box.height < 11) faults.push(`too small: ${node.data}`);
  }
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  return faults.slice(0, 5);
}"""

# A desktop, A4 paper within its margins, and a phone.
VIEWS = [("screen", 1100), ("print", 688), ("screen", 390)]


def assert_readable_everywhere(tab):
    for media, width in [*VIEWS, VIEWS[0]]:
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(_FAULTS) == [], (media, width)
