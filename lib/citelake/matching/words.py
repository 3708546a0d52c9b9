"""Lists the few words and phrases that mean something to the matcher. Imports nothing."""

# The kinds of word, as bit flags.
STOPWORD = 1
PARTICLE = 2
FILLER = 4
MONTH = 8
CORRECTION = 16
RESPONSE = 32
ATTACHMENT = 64
PREPRINT = 128
NUMERAL = 256
GROUP = 512
MEETING = 1024
BOOK = 2048
ET_AL = 4096
JOURNAL = 8192
GENERIC = 16384
LANGUAGE = 32768
PAGES = 65536
CITED_ABOVE = 131072

# Words that turn a work's title into the title of another work.
NOTICE = CORRECTION | RESPONSE | ATTACHMENT

LISTS = {
    STOPWORD: "a an the of and in on for to with by from at as de la le les des du der die das "
    "und fur et y el del di",
    PARTICLE: "van von der den de del della di da do dos das du la le el al ter ten bin ibn st "
    "jr sr ii iii and et the",
    FILLER: "vol volume no nr num number issue pp page pages et al doi available online from "
    "retrieved accessed internet press forthcoming ltd inc suppl others jr art article",
    MONTH: "jan feb mar apr may jun jul aug sep sept oct nov dec january february march april "
    "june july august september october november december",
    CORRECTION: "erratum errata corrigendum corrigenda correction corrections retraction "
    "retracted addendum withdrawn",
    RESPONSE: "comment comments commentary reply replies rejoinder response discussion re "
    "letter editorial recommendation review reviewed",
    ATTACHMENT: "supplement supplementary supplemental appendix dataset data replication figure "
    "table file code",
    PREPRINT: "working wp nber preprint preprints arxiv biorxiv medrxiv chemrxiv ssrn mimeo "
    "manuscript unpublished paper bureau thesis dissertation corr techreport",
    NUMERAL: "i ii iii iv v vi vii viii ix x one two three first second third",
    GROUP: "group consortium collaboration committee team investigators network association "
    "society organization organisation council initiative project collab coll collaborations",
    MEETING: "proceedings proc conference conf symposium workshop congress meeting",
    BOOK: "ed eds edn edited editor editors edition chapter handbook publishers publishing",
    ET_AL: "al",
    JOURNAL: "journal review rev reviews annals letters lett transactions trans quarterly bulletin "
    "acta annual",
    GENERIC: "annual report reports technical tech personal private communication communications "
    "comm commun pers unpublished data results observations preparation submitted ibid ibidem "
    "idem op cit ivi anon anonymous author authors editorial introduction interview various issues "
    "years unknown untitled website",
    # As in "(in Russian)", after a title that was translated.
    LANGUAGE: "russian russ rus ukrainian chinese japanese korean persian arabic german french "
    "spanish portuguese italian polish czech turkish",
    PAGES: "p pp pag pagg page pages pg fol",
    CITED_ABOVE: "cit op supra",
}

_NOTE_WORD = (
    "(?:errat(?:um|a)|corrections?|corrigend(?:um|a)|addend(?:um|a)|retraction|retracted"
    "|expression of concern|comments?|update|(?:corrected and )?republished)"
)
_PUBMED_CITATION_END = r"[:;] ?[a-z]?[0-9][0-9a-z-]*\.(?: doi: ?\S+)?(?: epub [^.]*\.)?"
# The PMID at the very end is the reference's own again.
_TO_THE_END = r".*?(\bpmid\b|$)"

# The notes in a reference that cite another work, such as its erratum.
# Each pattern is valid in RE2 and in Python, and is replaced by its groups.
NOTE_PATTERNS = (
    rf"(?i)()\[(?:published )?{_NOTE_WORD}(?: appears?| in\b| ibid|[:,-])[^\]0-9]*[0-9][^\]]*\]()",
    rf"(?i)()\((?:published )?{_NOTE_WORD}(?: appears?| in\b| ibid|:)[^()0-9]*[0-9]"
    r"(?:[^()]|\([^()]*\))*\)()",
    rf"(?i)([.;\]] ?){_NOTE_WORD} in:{_TO_THE_END}",
    rf"(?i)([0-9)][.,;]? ){_NOTE_WORD}[:, -]+ibid{_TO_THE_END}",
    # Before the citation's numbers, these words would be the title.
    rf"(?i)({_PUBMED_CITATION_END} ){_NOTE_WORD} (?:for|of|on|from):{_TO_THE_END}",
)
MENTIONS_NOTICE = f"(?i){_NOTE_WORD}"
WITHOUT_NOTE = r"\1\2"


def any_of(*kinds: int) -> str:
    """Returns a pattern for the words of these kinds."""
    return "|".join(word for kind in kinds for word in LISTS[kind].split())
