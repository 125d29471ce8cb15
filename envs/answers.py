"""Finds the answer in a language model's reply. It must end the reply, so no draft is played.

No pattern here may scan the same text from many starts: a reply can be of any length.
"""

import re

# Such as </x>, <|x|>, [/X] and [|x|]. Chat templates mark thinking and turns with them.
_TAG = re.compile(r"([<◁][^<>◁▷\s]{1,40}[>▷]|\[(?:[/|][^]\s]{1,40}|[A-Z][A-Z_ ]{2,40})]|\[e~\[)")
_OPENING_TAG = re.compile(
    r"(?:\A\s*|^(?=<[a-z]+>))"
    r"(<\|\w+\|?>(?:\w+<\|\w+\|>)?|(?:[<◁][a-zA-Z_:-]{0,40}?|\[(?=[A-Z]{5}))([a-zA-Z]+[]>▷]))",
    re.MULTILINE,
)
# A block of any other name may hold thinking.
_HOLDS_ANSWER = re.compile(
    r"(?<![a-z])(?:answer|assistant|bos|box|final|move|output|response|result|s|solution|text|turn)"
    r"(?![a-z])|im_start",
    re.IGNORECASE,
)
_NO_END_OF_TURN = re.compile(r"th(?:ink|ought)|<answer>", re.IGNORECASE)
_HTML_BREAK = re.compile(r"</?(?:br|div|h\d|li|[ou]l|p|pre)(?: [^<>]{0,80})?/?>", re.IGNORECASE)
_HTML_STYLE = re.compile(r"</?(?:[biu]|code|em|span|strong)(?: [^<>]{0,80})?>", re.IGNORECASE)
_SPACING = re.compile(
    r'(?:[^\S\n]|[*_$#&"]|(?<!`)`(?!`)|\\[ ,;()[\]]|\\(?:text|math)[a-z]*|\\q?quad'
    r"|\\(?:begin|end)\{[a-z*]+\}(?:\{[clr]+\})?)++"
)
_ARROW = re.compile(r"[-=]>|[→⟶➔➡]|\\(?:to|(?:long)?rightarrow)(?![a-z])")
_CLOSERS = {"\\boxed{": "}", "```": "```"}
_BULLET = re.compile(r"(?:[^\w(-]|-(?!\d)|(?:move|step) ?\d* ?[:.]|\(?\d+[.)] )*+")


def final_lines(reply: str, labels: str) -> list[str] | None:
    r"""The lines of the answer that ends `reply`, in lower case and without markup.

    The answer begins at the last tag, `\boxed{`, code fence or label, or else with the reply.

    Args:
        reply: All that the model wrote.
        labels: A pattern for the words that can announce the answer, such as "move|answer".

    Returns:
        No lines if the answer is left open or in doubt, and None if the reply ends in thinking.
    """
    pieces, ending = _TAG.split(_HTML_STYLE.sub(" ", _HTML_BREAK.sub("\n", reply))), []
    while len(pieces) > 1 and _may_follow(pieces[-2]) and not _words(_plain(pieces[-1])):
        ending += [pieces.pop(), pieces.pop().lower()]
    if _ends_in_thinking("".join(pieces)):
        return None
    text = _plain(pieces[-1])
    said = _words(text)
    after = "".join([text[len(said) :], *ending])
    label = (
        rf"(?<![\w ]) ?(?:(?:so|the|my|final|best) ){{0,3}}(?:(?:{labels}) ?[:\uff1a\n]|answer is)"
    )
    start, closer = 0, "</answer>" * ("answer" in "".join(pieces[-2:-1]).lower())
    for marker in re.finditer(rf"{label}|((?<!\bor )(?<!not )\\boxed{{)|(```)(?:\w+\n)?", said):
        start, closer = marker.end(), _CLOSERS.get(marker[1] or marker[2], "")
    if closer not in after or "?" in after or "~~" in after:
        return []
    return list(filter(None, map(_bare, said[start:].splitlines())))


def _may_follow(tag: str) -> bool:
    """Whether a tag ends the answer or the turn, and not a block that may be thinking."""
    return bool(_HOLDS_ANSWER.search(tag)) if "/" in tag else not _NO_END_OF_TURN.search(tag)


def _ends_in_thinking(text: str) -> bool:
    """Whether the first block is still open: its name, or another token, has not come since."""
    opening = _OPENING_TAG.search(text)
    if opening is None or _HOLDS_ANSWER.search(opening[1]):
        return False
    return (opening[2] or "|>").lower() not in text.rpartition(opening[1])[2].lower()


def _plain(text: str) -> str:
    return _SPACING.sub(" ", text.lower().replace("\\\\", "\n"))


def _words(text: str) -> str:
    """`text` up to its last letter or digit."""
    found = re.match(r".*\w", text, re.DOTALL)
    return found[0] if found else ""


def _bare(line: str) -> str:
    """A line without its bullet, braces and closing punctuation, and with "to" for an arrow."""
    line = _words(_BULLET.sub("", line, count=1))
    line = " ".join(re.sub("[{}]", " ", _ARROW.sub(" to ", line)).split())
    return line + ")" * (line.count("(") > line.count(")"))
