import random
from functools import cache
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citelake.matching.references import References
from citelake.outside.evidence import clustering_fields
from citelake.outside.identity import list_synonyms
from tests.outside.labelled import clusters_of, labelled_strings, pairwise_scores

TIDES = "Tidal mixing in coastal lagoons"
ALDER = {"authors": [{"family": "Alder"}], "year": 2011}
# Each list cites one work.
WORKS = [
    [
        f"Alder A, Birch B. {TIDES}. J Coast Stud 2011;12(3):345-360.",
        f'Ann Alder and Ben Birch. 2011. "{TIDES.title()}." Journal of Coastal Studies 12: 345.',
        f"Alder, A. & Birch, B. (2011). {TIDES}. Journal of Coastal Studies, vol. 12, no. 3.",
        ALDER | {"container": "J. Coast. Stud.", "volume": "12", "first_page": "345"},
    ],
    [f"Alder A, Birch B. Erratum: {TIDES}. J Coast Stud 2011;12:999."],
    [f'Alder, A., and B. Birch. 2011. Data and Code for: "{TIDES}." Example Archive.'],
    [f"Cedar C. {TIDES}. Estuary Letters 2011;4:17-22."],
    [
        "Wren, W. 1950. Birds, Bees, and Reed Beds. London: Heron Press.",
        "W. Wren, Birds, Bees, and Reed Beds (London: Heron Press, 1950).",
    ],
    ["Wren, W. 1972. Birds, Bees, and Reed Beds. 2nd ed. London: Heron Press."],
    ["Larch L. Sediment budgets of deltas, part I. Delta Rev 2001."],
    ["Larch L. Sediment budgets of deltas, part II. Delta Rev 2001."],
    ["Bank of Atlantis. 2009. Annual report on payment systems."],
    ["Bank of Lemuria. 2009. Annual report on payment systems."],
]
VAGUE = ["Annual report", "Annual Report, 2009.", "Smith J, personal communication, 2001", "Ibid."]


def test_references_to_one_work_share_an_id_and_vague_ones_share_none(scratch):
    works = WORKS + [[text] for text in VAGUE * 20]
    references = [one for work in works for one in work]
    true = [number for number, work in enumerate(works) for _ in work]
    ids = clusters_of(references, scratch)
    assert pairwise_scores(ids, true) == (1, 1, 1)

    # Another record of the citing work cites no further works.
    assert clusters_of(references, scratch, source="shelf") == ids

    count = sum(map(len, WORKS))
    order = random.Random(1).sample(range(count), count)
    assert clusters_of([references[at] for at in order], scratch) == [ids[at] for at in order]


def test_text_joins_an_identified_work_and_identified_ones_stay_apart(scratch):
    cited = ALDER | {"title": TIDES}
    undated = {"authors": [{"family": "Wren"}], "title": "Reed bed indicators"}
    references = [
        *[cited | {"outside_id": "doi:10.5555/article"}] * 2,
        cited | {"outside_id": "doi:10.5555/copy"},
        f"Alder A (2011) {TIDES}. J Coast Stud",
        undated | {"outside_id": "doi:10.5555/some-year"},
        undated | {"year": 1999},
    ]
    *ids, dated = clusters_of(references, scratch)
    assert [one[12:] for one in ids] == ["article", "article", "copy", "article", "some-year"]
    assert dated.startswith("text:")


def test_identifiers_that_references_give_in_pairs_all_lead_to_the_doi(spark, materialize):
    chain = ["doi:10.5555/a", "pmid:1", "pmcid:PMC1", "arxiv:2101.00001"]
    rows = [(better, [better, other]) for better, other in pairwise(chain)]
    references = spark.createDataFrame(rows, "outside_id string, identifiers array<string>")
    synonyms = list_synonyms(references, materialize).collect()
    assert dict(synonyms) == dict.fromkeys(chain[1:], chain[0])


@cache
def fields_of(*texts):
    return clustering_fields(References(pa.table({"unstructured": texts}))).to_pylist()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.one_of(st.text(), st.sampled_from([work[0] for work in WORKS])), min_size=1))
def test_a_reference_gets_the_same_fields_in_any_batch(texts):
    assert fields_of(*texts) == [row for text in texts for row in fields_of(text)]


@pytest.mark.parametrize(
    ("source", "least_f1"), [("cora", 0.85), ("citeseer", 0.85), ("venice", 0.5)]
)
def test_labelled_clusters(samples, scratch, source, least_f1):
    strings, true = labelled_strings(samples / "matching" / "clusters", source)
    precision, recall, f1 = pairwise_scores(clusters_of(strings, scratch), true)
    print(f"{source}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")
    assert precision >= 0.95
    assert f1 >= least_f1
