"""Shows an error in the common words of programs, where its request is not known.

Any other word may be an echo of the request. These are the same for everyone, and so name no one.
"""

import re

from driftlint.evidence.collect.error_text import MASK, with_single_masks

_WORDS = """
    a after all already an and another any are as at be because been before being between both but
    by can cannot could did do does due during each either else for from got had has have if in
    instead into is it its least less like many may more most much must neither no nor not of on one
    only or other out outside over same should some such than that the there these this to too two
    under until up use using was were when which while will with within without would yet zero

    abort accept access add allocate allow ambiguous apply assert assign available bad broadcast
    broke broken busy call callable cancel cast check close compare compatible complete compliant
    compute concatenate connect consistent contain convert corrupt create decode define delete deny
    deserialize detect differ different divide division empty enable encode enough equal error
    evaluate exceed execute exhaust exist expect expire explicit extra fail failure fetch find
    finite fit found give given greater handle high identify illegal implement incompatible
    inconsistent incorrect index initialize initialized insufficient internal interpret invalid
    iterable known large limit load lock long lost low malformed match maximum minimum mismatch miss
    multiply need negative new null open overflow parse pass permit positive predict process provide
    raise reach read ready receive recognize refuse register reject require reset reshape resolve
    retry return run save seen send serializable serialize serve set short small specified specify
    split start stop subscriptable supplied supply support take timeout transform truncate try
    unable unavailable undefined unexpected unhandled unhashable unknown unpack unreachable
    unrecognized unseen unsupported valid validate write wrong

    api argument array attribute audio axes axis backend batch body bound broker buffer byte cache
    category channel character checkpoint class client codec column config connection content
    context cpu cuda data database dataframe date deadlock delimiter depth device dimension
    dimensional directory disk domain dtype element embedding end entity entries entry factor
    feature field file format frame function gpu header host id image indices input instance item
    json key keyword label layer length level line literal math matrix memory method model module
    name number numeric offset operand operation operator option output parameter path payload
    permission pipe pool position prediction properties property queue range rank record recursion
    request resource response result row sample scalar schema sequence server service session shape
    size socket space state statement store stream table target text time token tokenizer
    transaction truth type upstream url value variable vector version weight width worker

    bool boolean dict double float float16 float32 float64 get inf infinity int int32 int64 integer
    keys len list lower nan ndarray none nonetype numpy object real series str string strip tensor
    tolist tuple upper utf-8
"""
_COMMON = frozenset(_WORDS.split())
_ENDINGS = ("(s", "n't", "'t", "s", "es", "d", "ed", "ted", "ing")
_PIECE = re.compile(r"""(?<!\w)[bu]?(['"`]).*?(?:\1(?!\w)|$)|[\[{].*|\S+""")
_MARKS = "'\"`.,:;!?()<>"
_LONGEST = 30  # words


def in_common_words(line: str) -> str:
    """Return a message's first line with all else masked, or nothing if too little is left.

    It ends where other words run on, as an echo does.
    """
    shown: list[str] = []
    unknown = 0
    for piece in (each[0] for each in _PIECE.finditer(line, 0, 1000)):
        is_word = piece.strip(".,:;!?()").isalpha()
        if _is_common(piece.strip(_MARKS).lower()):
            shown.append(piece)
            continue
        unknown += is_word
        follows_a_mask = shown[-1:] == [MASK] or (shown and shown[-1].endswith(":"))
        shown.append(MASK)
        if (is_word and follows_a_mask) or len(shown) >= _LONGEST:
            break
    known = len(shown) - shown.count(MASK)
    text = with_single_masks(" ".join(shown[:_LONGEST]))
    return text + ")" * (text.count("(") > text.count(")")) if known >= max(2, 2 * unknown) else ""


def _is_common(word: str) -> bool:
    stems = (word, *(word.removesuffix(ending) for ending in _ENDINGS))
    return not _COMMON.isdisjoint(stems) or f"{word.removesuffix('ing')}e" in _COMMON
