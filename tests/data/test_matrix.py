"""A table as a matrix."""

import numpy as np
import pandas as pd

from inoculum.data.matrix import Codebook, Encoder

NAN = np.nan
FRAME = pd.DataFrame({"strain": ["b", "a", "a", None], "pH": [4.0, 6.0, NAN, NAN]})
BOOK = Codebook.of(FRAME, ["strain", "pH"], ["strain"])


def test_codes_count_from_the_commonest_level_and_an_unknown_one_is_no_gap():
    new = pd.DataFrame({"pH": [1, 2, 3], "strain": ["b", "c", None]})
    np.testing.assert_array_equal(BOOK.encode(new), [[1, 1], [-1, 2], [NAN, 3]])


def test_decoding_gives_the_rows_back():
    assert BOOK.decode(BOOK.encode(FRAME[:2])).to_numpy().tolist() == [["b", 4], ["a", 6]]


def test_indicators_take_the_place_of_their_column_and_keep_its_gaps():
    values = BOOK.encode(FRAME)
    encoder = Encoder.of(values, BOOK.categories)
    expected = [[0, 1, -1], [1, 0, 1], [1, 0, NAN], [NAN, NAN, NAN]]
    np.testing.assert_array_equal(encoder.encode(values), expected)
    assert encoder.spans == [slice(0, 2), slice(2, 3)]
