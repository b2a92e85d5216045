from memsearch.parsing.document import parse


def document(text, name="notes.md", split="auto"):
    return parse(f"/kiln/{name}", text if isinstance(text, bytes) else text.encode(), split)


def entries(text, name="notes.md", split="auto"):
    return document(text, name, split).entries


def only(text, name="notes.md", split="auto"):
    (entry,) = entries(text, name, split)
    return entry


def spans(text, name="notes.md", split="auto"):
    """Such as "section 1-3, bullet 5-5"."""
    return ", ".join(f"{entry.shape} {entry.line}-{entry.end_line}" for entry in entries(text, name, split))
