"""Finds the answer in a language model's reply. It must end the reply, so no draft is played.

No pattern here may scan the same text from many starts: a reply can be of any length.
"""

import re

# Chat templates mark thinking and turns with tags such as </x>, <|x|>, [/X] and [|x|].
_TAG = re.compile(r"([<◁][^<>◁▷\s]{1,40}[>▷]|\[(?:[/|][^]\s]{1,40}|[A-Z][A-Z_ ]{2,40})]|\[e~\[)")
_OPENING_TAG = re.compile(
    r"(?:\A\s*|^(?=<[a-z]+>))(?P<tag><\|\w+\|?>(?:\w+<\|\w+\|>)?"
    r"|(?:[<◁][a-zA-Z_:-]{0,40}?|\[(?=[A-Z]{5}))(?P<name>[a-zA-Z]+[]>▷]))",
    re.MULTILINE,
)
_CLOSES_A_BLOCK = re.compile(r"/|(?<![a-z])end[_▁ ]?[a-z]|[_▁]end|^<\w+\|>")
# A block of any other name may hold thinking.
_ANSWER_NAMES = "answer|assistant|bos|box|final|im|move|output|response|result|s|solution|text|turn"
_TURN_NAMES = f"{_ANSWER_NAMES}|chunk|message|role|sentence|sequence|utterance"
_HTML_BREAK = re.compile(r"</?(?:br|div|h\d|li|[ou]l|p|pre)(?: [^<>]{0,80})?/?>", re.IGNORECASE)
_HTML_STYLE = re.compile(r"</?(?:[biu]|code|em|span|strong)(?: [^<>]{0,80})?>", re.IGNORECASE)
_BLANKS_AND_MARKUP = re.compile(
    r'(?:[^\S\n]|[*_$#&"]|(?<!`)`(?!`)|\\[ ,;()[\]]|\\(?:text|math)[a-z]*|\\q?quad'
    r"|\\(?:begin|end)\{[a-z*]+\}(?:\{[clr]+\})?)++"
)
_LABEL = r"(?<![\w ]) ?(?:(?:so|the|my|final|best) )*+(?:(?:%s) ?[:\uff1a\n]|answer is)"
_BRACKET = r"((?<!\bor )(?<!not )\\boxed{)|(```)(?:\w+\n)?"
_CLOSERS = {"\\boxed{": "}", "```": "```"}
_BULLET = re.compile(r"(?:[^\w(-]|-(?!\d)|(?:move|step) ?\d* ?[:.]|\(?\d+[.)] )*+")
_ARROW = re.compile(r"[-=]>|[→⟶➔➡]|\\(?:to|(?:long)?rightarrow)(?![a-z])")


def final_lines(reply: str, labels: str) -> list[str] | None:
    r"""The lines of the answer that ends `reply`, in lower case and without markup.

    The answer begins at the last tag, `\boxed{`, code fence or label, or else with the reply.

    Args:
        reply: All that the model wrote.
        labels: A pattern for the words that can announce the answer, such as "move|answer".

    Returns:
        No lines if the answer is left open or in doubt, and None if the reply ends in thinking.
    """
    # Texts and tags alternate.
    pieces, ending = _TAG.split(_HTML_STYLE.sub(" ", _HTML_BREAK.sub("\n", reply))), []
    while len(pieces) > 1 and _may_follow(pieces[-2].lower()) and not _words(_plain(pieces[-1])):
        ending += [pieces.pop(), pieces.pop().lower()]
    if _ends_in_thinking("".join(pieces)):
        return None
    text, last_tag = _plain(pieces.pop()), "".join(pieces[-1:]).lower()
    said = _words(text)
    after = "".join([text[len(said) :], *ending])
    start, closer = 0, "</answer>" if last_tag in ("<answer>", "</answer>") else ""
    for marker in re.finditer(f"{_LABEL % labels}|{_BRACKET}", said):
        start, closer = marker.end(), _CLOSERS.get(marker[1] or marker[2], "")
    if closer not in after or "?" in after or "~~" in after:
        return []
    return list(filter(None, map(_bare, said[start:].splitlines())))


def _is_named(tag: str, names: str) -> bool:
    return bool(re.search(rf"(?:(?<![a-z])|endof)(?:{names})(?![a-z])", tag.lower()))


def _may_follow(tag: str) -> bool:
    """Whether a tag ends the answer or the turn, and neither closes nor opens another block."""
    if _CLOSES_A_BLOCK.search(tag):
        return _is_named(tag, _TURN_NAMES)
    return not re.fullmatch("<[a-z]{4,}>", tag)


def _ends_in_thinking(text: str) -> bool:
    """Whether the first block is still open: its name, or another token, has not come since."""
    opening = _OPENING_TAG.search(text)
    if opening is None or _is_named(opening["tag"], _ANSWER_NAMES):
        return False
    return (opening["name"] or "|>").lower() not in text.rpartition(opening["tag"])[2].lower()


def _plain(text: str) -> str:
    return _BLANKS_AND_MARKUP.sub(" ", text.lower().replace("\\\\", "\n"))


def _words(text: str) -> str:
    """`text` up to its last letter or digit."""
    found = re.match(r".*\w", text, re.DOTALL)
    return found[0] if found else ""


def _bare(line: str) -> str:
    """A line without its bullet, braces and closing punctuation, and with "to" for an arrow."""
    line = _ARROW.sub(" to ", _words(_BULLET.sub("", line, count=1)))
    line = " ".join(re.sub("[{}]", " ", line).split()).replace("( ", "(")
    return line + ")" * (line.count("(") > line.count(")"))
