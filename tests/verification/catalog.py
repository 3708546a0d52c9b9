"""A small catalog: one journal's whole volume, a conference, a preprint and a book."""

TIDES = {
    "id": "tides",
    "doi": "10.5555/tides",
    "title": "Tidal mixing of nutrients in shallow lagoons: evidence from three harbours",
    "authors": ["Ann Alder", "William Müller", "Chen Wei", "Dirk van der Birch"],
    "year": 2011,
    "container": "Journal of Coastal Studies",
    "volume": "12",
    "issue": "3",
    "first_page": "345",
    "last_page": "359",
    "type": "journal-article",
}
DUNES = {
    "id": "dunes",
    "title": "Learning to forecast dune migration with sparse sensors",
    "authors": ["Eve Cedar", "Femi Dogwood"],
    "year": 2020,
    "container": "Proceedings of the 9th International Conference on Shore Modelling, Bergen",
    "first_page": "101",
    "last_page": "110",
}
DUNES_PREPRINT = {
    **{name: DUNES[name] for name in ("title", "authors")},
    "id": "dunes-preprint",
    "arxiv": "1811.01234",
    "year": 2018,
    "type": "posted-content",
}
KELP_PREPRINT = {
    "id": "kelp",
    "arxiv": "1102.04321",
    "title": "Kelp forests dampen storm waves along rocky coasts",
    "authors": ["Gus Elm"],
    "year": 2011,
    "type": "posted-content",
}
ICE = {
    "id": "ice",
    "title": "Перенос примесей дрейфующим льдом в мелководных заливах",
    "authors": ["Ольхин, Ю. А.", "Березина, Е. В."],
    "year": 2014,
    "container": "Вестник океанологии",
    "issue": "2",
    "first_page": "75",
    "last_page": "84",
}
TRIAL = {
    "id": "trial",
    "title": "Sea bathing and recovery from seasonal fatigue in adults",
    "authors": [{"family": "Coastal Health Study Group"}],
    "year": 2016,
    "container": "Proceedings of the National Academy of Harbours of the United States of America",
    "volume": "7",
    "first_page": "20",
}
REVIEW = {
    "id": "review",
    "doi": "10.5555/review",
    "title": "Salt Marshes",
    "authors": ["Ida Ivy"],
    "year": 1991,
    "container": "Shore Books",
}
RIPS = {
    "id": "rips",
    "title": "Rip Tides",
    "authors": ["Khalil Khan", "Gus Elm"],
    "year": 2019,
    "container": "Annual Conference of the Northern Chapter of the Association for Shore Science",
}
SPRAY = {
    "id": "spray",
    "title": "Salt spray limits the growth of cliff grasses",
    "authors": ["Ida Ivy"],
    "year": 2011,
    "container": "First Workshop on Cliff Ecology",
}
MUDFLATS = {
    "id": "mudflats",
    "title": "潮间带泥滩沉积物的季节性输运研究",
    "authors": ["杨松", "柳桦"],
    "year": 2018,
    "container": "海岸学报",
    "volume": "41",
    "first_page": "100",
}
BOOK = {"id": "book", "title": "Salt Marshes", "authors": ["Hal Fir"], "year": 1990, "type": "book"}
SUBJECTS = "sand silt clay shingle gravel peat chalk basalt granite shale slate flint"
REST_OF_VOLUME = [
    {
        **TIDES,
        "id": subject,
        "doi": f"10.5555/{subject}",
        "title": f"Erosion of {subject} under {SUBJECTS.split()[n - 1]}",
        "authors": [f"Ida {subject.title()}wood"],
        "first_page": str(360 + 10 * n),
        "last_page": str(369 + 10 * n),
    }
    for n, subject in enumerate(SUBJECTS.split())
]
WORKS = [TIDES, DUNES, DUNES_PREPRINT, KELP_PREPRINT, ICE, TRIAL, RIPS, SPRAY, REVIEW, BOOK]
WORKS += [MUDFLATS, *REST_OF_VOLUME]
