"""A batch of works, prepared for making keys and weighing evidence."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from citelake.matching import names, ragged, words
from citelake.matching.folding import fold
from citelake.matching.schema import WORKS, conform
from citelake.matching.tokens import COLON, EDGE, OPEN, STOP, Tokens

MAX_CONTAINER_LENGTH = 150


class Works:
    """Arrays with one value a work, where 0 stands for missing, and the tokens of its texts."""

    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        self.table = conform(table, WORKS)
        self.size = self.table.num_rows
        self.number = self.table["work_number"].to_numpy()
        self.has_doi = pc.binary_length(self.table["doi"]).fill_null(0).to_numpy() > 0
        self.year = self.table["year"].fill_null(0).to_numpy().astype(np.int64)
        self.volume = self._number_in("volume")
        self.page = self._number_in("first_page")

        self.title = Tokens(fold(self.table["title"]), fold(self.table["subtitle"]))
        self.title_length = self.title.row_end - self.title.row_start
        # References often leave out what follows a colon.
        ends_part = self.title.gap_after & (COLON | STOP | OPEN | EDGE) != 0
        is_long_enough = self.title.end - self.title.row_start[self.title.row] >= 5
        last = self.title.nth(ends_part & is_long_enough)
        self.main_title_end = np.where(
            last >= 0, ragged.pick(self.title.end, last), self.title.row_end
        )

        # One row of `family` is one author.
        self.first_author, self._given, family = names.flatten_authors(self.table["authors"])
        self.author_count = np.diff(self.first_author)
        self.family = Tokens(fold(family))
        last_name = self.family.nth(names.is_name(self.family), -1)
        any_word = self.family.nth(self.family.length > 1, -1)
        self.surname_token = np.where(last_name >= 0, last_name, any_word)

    def surname(self, place: int) -> ndarray:
        """The hash of the last name of each work's author at this place."""
        return ragged.pick(self.family.hash, self.surname_at(place))

    def surname_at(self, place: int) -> ndarray:
        author = np.where(place < self.author_count, self.first_author[:-1] + place, -1)
        return ragged.pick(self.surname_token, author, -1)

    def is_of_type(self, *types: str) -> ndarray:
        return pc.is_in(self.table["type"], pa.array(types)).to_numpy(zero_copy_only=False)

    @cached_property
    def given(self) -> Tokens:
        return Tokens(fold(names.join_by_row(self.first_author, self._given)))

    @cached_property
    def issue(self) -> ndarray:
        return self._number_in("issue")

    @cached_property
    def last_page(self) -> ndarray:
        return self._number_in("last_page")

    @cached_property
    def container(self) -> Tokens:
        """The container's name as field 0, and its short name as field 1."""
        columns = (fold(self.table[name]) for name in ("container", "container_short"))
        return Tokens(*(pc.utf8_slice_codeunits(c, 0, MAX_CONTAINER_LENGTH) for c in columns))

    @cached_property
    def is_preprint(self) -> ndarray:
        says_so = self.container.count(self.container.is_a(words.PREPRINT)) > 0
        is_typed_so = self.is_of_type("posted-content", "report", "dissertation")
        return is_typed_so | (says_so & ~self.is_of_type("journal-article", "proceedings-article"))

    def _number_in(self, column: str) -> ndarray:
        tokens = Tokens(fold(self.table[column]))
        return ragged.pick(tokens.number, tokens.nth(tokens.is_number))
