"""Finds the answer in a language model's reply. It must end the reply, so no draft is played.

No pattern here may scan the same text from many starts: a reply can be of any length.
"""

import re

# Chat templates mark thinking and turns with tags.
_TAG = re.compile(
    r"(<\|channel\|>\w+<\|message\|>"
    r"|[<◁][^<>◁▷\s]{1,40}[>▷]"  # <x>, </x>, <|x|>
    r"|\[(?:[/|][^]\s]{1,40}|[A-Z][A-Z_ ]{2,40})]|\[e~\[)"  # [X], [/X], [|x|]
)
_CLOSING_TAG = re.compile(r"/|(?<![a-z])end[_▁ ]?[a-z]|[_▁]end|^<\w+\|>")
_ANSWER_NAMES = "answer|assistant|bos|box|final|im|move|output|response|result|s|solution|text|turn"
_TURN_NAMES = f"{_ANSWER_NAMES}|chunk|message|role|sentence|sequence|utterance"
_THINKING_NAMES = "analysis|reflection|think|thinking|thought|reasoning|scratchpad"

_ATTRIBUTES = re.compile(r"(<[a-zA-Z]\w{0,40}) (?:[\w-]{1,40}=[^<>]{0,80}|/?)>")
_HTML_BREAK = re.compile(r"</?(?:br|div|h\d|li|[ou]l|p|pre)/?>", re.IGNORECASE)
_HTML_STYLE = re.compile(r"</?(?:[biu]|code|em|span|strong)>", re.IGNORECASE)
_BLANKS_AND_MARKUP = re.compile(
    r'(?:[^\S\n]|[*_$#&"]|(?<!`)`(?!`)'  # blanks and Markdown, but for a code fence
    r"|\\[ ,;()[\]]|\\(?:text|math)[a-z]*|\\q?quad|\\(?:begin|end)\{[a-z*]+\}(?:\{[clr]+\})?)++"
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
    reply = _HTML_STYLE.sub(" ", _HTML_BREAK.sub("\n", _ATTRIBUTES.sub(r"\1>", reply)))
    pieces, ending = [piece.lower() for piece in _TAG.split(reply)], []  # texts and tags alternate
    while len(pieces) > 1 and _may_follow(pieces[-2]) and not _words(_plain(pieces[-1])):
        ending += [pieces.pop(), pieces.pop()]
    if _ends_in_thinking(pieces):
        return None
    text, last_tag = _plain(pieces.pop()), "".join(pieces[-1:])
    said = _words(text)
    after = "".join([text[len(said) :], *ending])
    start, closer = 0, "</answer>" if last_tag in ("<answer>", "</answer>") else ""
    for marker in re.finditer(f"{_LABEL % labels}|{_BRACKET}", said):
        start, closer = marker.end(), _CLOSERS.get(marker[1] or marker[2], "")
    open_fence = reply.count("```") % 2 and said.count("```") % 2
    if open_fence or closer not in after or "?" in after or "~~" in after:
        return []
    return list(filter(None, map(_bare, said[start:].splitlines())))


def _is_named(tag: str, names: str) -> bool:
    return bool(re.search(rf"(?:(?<![a-z])|endof)(?:{names})(?![a-z])", tag))


def _may_follow(tag: str) -> bool:
    """Whether a tag ends the answer or the turn, and neither closes nor opens another block."""
    if _CLOSING_TAG.search(tag):
        return _is_named(tag, _TURN_NAMES)
    return not re.fullmatch("<[a-z]{4,}>", tag)


def _ends_in_thinking(pieces: list[str]) -> bool:
    """A block of thinking lasts until its closing tag. That of a `<|token|>` ends at the next."""
    block = ""
    for index in range(1, len(pieces), 2):
        before, tag = pieces[index - 1 : index + 1]
        if not block or ("|" in block and "|" in tag):
            block = tag * _opens_thinking(tag, before, index == 1 and not before.strip())
        elif _CLOSING_TAG.search(tag) and _is_named(tag, re.findall("[a-z]+", block)[-1]):
            block = ""
    return bool(block)


def _opens_thinking(tag: str, before: str, opens_reply: bool) -> bool:
    """By its name, or else by its place: within a sentence, a tag like <pile> is a placeholder."""
    if _CLOSING_TAG.search(tag) or _is_named(tag, _ANSWER_NAMES):
        return False
    if _is_named(tag, _THINKING_NAMES):
        return True
    if opens_reply:
        return bool(re.match(r"<\|[a-z]|[<◁][a-z][\w:-]*[>▷]|\[[a-z]{5,}]", tag))
    opens_sentence = (before.rstrip(" *") or before)[-1:] in "\n.!?,"
    return opens_sentence and bool(re.fullmatch(r"[<◁]\|?[a-z][\w:-]{3,}[>▷]", tag))


def _plain(text: str) -> str:
    return _BLANKS_AND_MARKUP.sub(" ", text.replace("\\\\", "\n"))


def _words(text: str) -> str:
    """`text` up to its last letter or digit."""
    found = re.match(r".*\w", text, re.DOTALL)
    return found[0] if found else ""


def _bare(line: str) -> str:
    """A line without its bullet, braces and closing punctuation, and with "to" for an arrow."""
    line = _ARROW.sub(" to ", _words(_BULLET.sub("", line, count=1)))
    line = " ".join(re.sub("[{}]", " ", line).split()).replace("( ", "(")
    return line + ")" * (line.count("(") > line.count(")"))
