"""Writes a tree in a random one of the ways that people write YAML and JSON."""

import json
import re
from itertools import count


class YamlWriter:
    def __init__(self, random):
        self.random = random
        self.indent = random.choice((2, 2, 3, 4))
        self.flow_share = random.choice((0, 0.2, 0.6))
        self.comment_share = random.choice((0, 0.3, 0.8))
        self.quotes = random.choice(("", "'", '"', "'\" "))
        self.list_indent = random.choice((0, self.indent))
        self.numbers = count()

    def write(self, tree):
        opening = self.random.choice(("", "---\n", "# caf\u00e9 \U0001f9ea\n", "%YAML 1.2\n---\n"))
        return opening + "\n".join(self.block(tree, 0)) + self.random.choice(("\n", "\n", ""))

    def comment(self):
        is_wanted = self.random.random() < self.comment_share
        return f"  # r\u00e9marque {next(self.numbers)}, [a]: b" * is_wanted

    def scalar(self, value):
        if type(value) is not str:
            return json.dumps(value)
        quote = self.random.choice(self.quotes or " ").strip()
        if not quote and re.fullmatch(r"[a-z]\w+", value) and value not in ("null", "true", "no"):
            return value
        return (
            "'" + value.replace("'", "''") + "'"
            if quote == "'" and "\n" not in value
            else json.dumps(value)
        )

    def flow(self, value, margin):
        if type(value) not in (dict, list):
            return self.scalar(value)
        inner = margin + self.indent
        if type(value) is dict:
            members = [f"{self.scalar(k)}: {self.flow(v, inner)}" for k, v in value.items()]
        else:
            members = [self.flow(item, inner) for item in value]
        opening, closing = "{}" if type(value) is dict else "[]"
        layout = self.random.choice(("plain", "plain", "tight", "padded", "lines", "wrapped"))
        if layout == "lines" and members:
            commas = [","] * (len(members) - 1) + [self.random.choice(("", ","))]
            lines = (
                f"\n{' ' * inner}{member}{comma}{self.comment()}"
                for member, comma in zip(members, commas, strict=True)
            )
            return f"{opening}{''.join(lines)}\n{' ' * inner}{closing}"
        gaps = {"tight": [","], "wrapped": [", ", f",\n{' ' * inner}"]}.get(layout, [", "])
        body = "".join(self.random.choice(gaps) * bool(n) + m for n, m in enumerate(members))
        pad = " " * (layout == "padded")
        return f"{opening}{pad}{body}{pad}{closing}"

    def is_inline(self, value):
        return (
            type(value) not in (dict, list) or not value or self.random.random() < self.flow_share
        )

    def block(self, value, margin):
        lead = " " * margin
        for key, item in value.items() if type(value) is dict else ((None, v) for v in value):
            head = f"{lead}- " if key is None else f"{lead}{self.scalar(key)}: "
            if key == "description":
                yield from (head + self.random.choice("|>"), f"{lead}  {item.strip()}", "")
            elif self.is_inline(item):
                yield head + self.flow(item, margin) + self.comment()
            elif key is None:
                first, *rest = self.block(item, margin + 2)
                yield from (head + first.lstrip(), *rest)
            else:
                yield head.rstrip() + self.comment()
                step = self.list_indent if type(item) is list else self.indent
                yield from self.block(item, margin + step)
            if comment := self.comment():
                yield lead + comment.lstrip().replace("#", "# apart:")


def json_writer(random):
    indent = random.choice((None, None, 2, 4, "\t"))
    separators = (",", ": ") if indent else random.choice(((",", ":"), (", ", ": ")))
    ending = random.choice(("", "\n"))
    return lambda tree: json.dumps(tree, indent=indent, separators=separators) + ending


def saved(text, random):
    """As an editor on any system saves it."""
    text = text.replace("\n", random.choice(("\n", "\n", "\r\n")))
    return text.encode(random.choice(("utf-8", "utf-8", "utf-8-sig")))
