"""Lists the few words that mean something to the matcher, by kind. Kinds are bit flags."""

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
