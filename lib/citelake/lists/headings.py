"""Tells the headings at which a manuscript's list of references starts and ends."""

import re

from citelake.lists.columns import simplified

# It matches only letters and digits, since a PDF can have spaces between a heading's letters.
_REFERENCES = re.compile(
    r"(?:[0-9]{0,2}|[ivx]{1,4}|[a-h])"
    r"(?:(?:listof|cited|selected?|supplementa(?:ry|l)|additional|methods?(?:only)?|notesand)?"
    r"(?:references|bibliography)(?:cited|andnotes|andlinks|andrecommendedreading|continued)?"
    r"|reference(?:list)?|citations|(?:works|literature|sources)cited|citedliterature"
    r"|literatu(?:re?|ra|ur)(?:verzeichnis|lijst|citada)?|quellen(?:verzeichnis)?|referen(?:zen|ties|ser)"
    r"|bibliogra(?:phie|f[ií][ae])|r[eé]f[eé]rences(?:bibliographiques)?|riferimenti(?:bibliografici)?"
    r"|refer[eê]ncias(?:bibliogr[aá]ficas)?|piśmiennictwo|irodalom(?:jegyzék)?|kaynak(?:ça|lar)"
    r"|daftarpustaka|lähteet|(?:список)?(?:использованн\w\w)?(?:л[иі]тератур[аыи]|источников)"
    r"|библиографи(?:я|ческийсписок)|(?:参考|參考|引用)文[献獻]|참고문헌)"
)
_NEXT_SECTION = re.compile(
    r"(?:[A-Z0-9]{1,2}\.? )?(?:appendix|appendices|annex|anhang|acknowledge?ments?|funding"
    r"|supplementa\w+ \w+|supporting information|(?:tables|figures)(?=:?\s*$)"
    r"|figure (?:legends|captions)"
    r"|authors?'?’? (?:contributions?|biograph\w+)|(?:competing|conflicts? of) interests?"
    r"|publisher['’]s note)(?:\s*$|\s+(?-i:[A-Z]?[0-9]*)\b[.:]?(?:\s|$)|[:.])",
    re.IGNORECASE,
)
_CAPTION = re.compile(
    r"(?:supplementa\w+ |extended data )?(?:fig(?:ure|ura)?|tab(?:le|leau|elle|ella|ela|la)?"
    r"|abb(?:ildung)?|box|scheme|plate|algorithm|рис(?:унок)?|таблица)\.? ?"
    r"(?:[A-Z]?\.?[0-9]{1,3}(?:\.[0-9]+)?[a-z]?|(?-i:[IVX]+(?=[.:]?$|:|\. \w+ \w+ )))(?:[.:|\s]|$)",
    re.IGNORECASE,
)


def is_references_heading(text: str) -> bool:
    is_in_sentence = text.islower() and not text.replace(" ", "").isalnum()
    return len(text) < 80 and not is_in_sentence and bool(_REFERENCES.fullmatch(simplified(text)))


def is_next_section(text: str) -> bool:
    """Tells whether the text is the heading of a section that commonly follows the references."""
    return bool(_NEXT_SECTION.match(text))


def is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))
