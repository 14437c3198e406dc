"""A column as people keep it gives the result of the clean one."""

import pickle
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.preprocessing import MultiLabelBinarizer

from metriclearn import RCA, RFM, AutoCluster, AutoMetric, ColumnWarning, MetricRegressor, compare, load
from metriclearn.core.notation import Notation

pytestmark = pytest.mark.filterwarnings("error")
N = 300
_rng = np.random.default_rng(0)
OTHER = _rng.normal(size=N)
AMOUNTS = _rng.uniform(-900, 30_000, N).round(2)
WHEN = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(_rng.integers(60 * 24 * 800, size=N), "min"))
SWAP = str.maketrans(",.", ".,")


def table(column, name="it"):
    return pd.DataFrame({name: column, "other": OTHER})


def encoded(column, **types):
    """Without the other column."""
    return AutoMetric(column_types=types).fit(table(column)).encode(table(column)).to_numpy()[:, :-1]


def type_of(column, name="it"):
    return AutoMetric().fit(table(column, name)).column_types_.get(name)


SPELLINGS = {
    "plain": "{:.2f}".format,
    "thousands": "{:,.2f}".format,
    "comma": lambda v: f"{v:.2f}".translate(SWAP),
    "German": lambda v: f"{v:,.2f} €".translate(SWAP),
    "French": lambda v: f"{v:,.2f}\u00a0€".replace(",", "\u202f").replace(".", ",").replace("-", "−"),
    "Swiss": lambda v: f"CHF {v:,.2f}".replace(",", "'"),
    "accounts": lambda v: f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})",
    "sign after money": "£{:.2f}".format,
    "sign last": lambda v: f"{abs(v):.2f}{'-' * int(v < 0)}",
    "dash for no cents": lambda v: f"{v:.2f}".translate(SWAP).replace(",00", ",-"),
    "percent": "{:.2f} %".format,
    "area": " {:.2f} m² ".format,
    "speed": "{:+.2f}km/h".format,
    "exponent": lambda v: f"{v:.12E}".translate(SWAP),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_numbers_as_typed(name):
    typed = [*map(SPELLINGS[name], AMOUNTS[:-9]), *["n/a", "", None] * 3]
    np.testing.assert_allclose(encoded(typed), encoded(np.r_[AMOUNTS[:-9], [np.nan] * 9]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20), st.sampled_from(list(SPELLINGS)))
def test_any_amounts_are_read_back(cents, name):
    texts = [SPELLINGS[name](each / 100) for each in cents]
    np.testing.assert_allclose(Notation.of(texts).read(np.array(texts)), np.divide(cents, 100))


@pytest.mark.parametrize("separator", ",. ")
def test_whole_thousands_are_not_taken_for_decimals(separator):
    whole = np.abs(AMOUNTS).astype(int) // 5
    np.testing.assert_allclose(encoded([f"{v:,}".replace(",", separator) for v in whole]), encoded(whole))


def test_numbers_among_text_stay_as_they_are():
    mixed = [v if row % 2 else f"{v:.2f}".translate(SWAP) for row, v in enumerate(AMOUNTS)]
    np.testing.assert_allclose(encoded(mixed), encoded(AMOUNTS))


FORMATS = ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y %H:%M:%S", "%d-%b-%Y %H:%M", "%B %d, %Y %I:%M %p"]
FORMATS += ["%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S+05:30", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"]


@pytest.mark.parametrize("form", FORMATS)
def test_times_as_typed(form):
    typed = WHEN.dt.strftime(form)
    np.testing.assert_allclose(encoded(typed), encoded(WHEN), atol=1e-9)
    metric = AutoMetric().fit(table(typed))
    expected = metric.transform(table(WHEN))
    np.testing.assert_allclose(metric.transform(table(WHEN.astype(str))), expected, atol=1e-9)
    alone = [metric.transform(table(typed)[row : row + 1])[0] for row in range(10)]
    np.testing.assert_allclose(alone, expected[:10], atol=1e-9)


@pytest.mark.parametrize("form", ["%b-%y", "%b %Y", "%m.%Y", "%m/%Y", "%Y %b", "%YM%m", "%Y-%m", "%Y-%b-%d", "%d%b%Y"])
def test_months_as_typed(form):
    months = pd.Series(pd.date_range("1998-01-01", periods=N, freq="MS"))
    np.testing.assert_allclose(encoded(months.dt.strftime(form)), encoded(months))


@pytest.mark.parametrize("form", ["%y-%m-%d", "%Y年%m月%d日", "%d. Mär %Y"])
def test_dates_that_cannot_be_read_are_named(form):
    with pytest.warns(ColumnWarning, match="'it' of X (holds|looks like) dates.*pandas.to_datetime"):
        type_of(WHEN.dt.strftime(form))


def test_cycles_follow_the_calendar():
    rows = AutoMetric().fit(table(WHEN)).encode(table(WHEN))
    turns = {"hour": (WHEN.dt.hour + WHEN.dt.minute / 60) / 24, "weekday": WHEN.dt.day_of_week / 7}
    for cycle, turn in {**turns, "season": WHEN.dt.day_of_year / 365}.items():
        chords = np.abs(np.sin(np.pi * pdist(turn.to_numpy()[:, None])))
        np.testing.assert_allclose(pdist(rows.filter(like=cycle)), chords, atol=0.02 if cycle == "season" else 1e-6)


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_the_hour_is_that_on_the_wall(form):
    local = WHEN.dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    metric = AutoMetric().fit(form(table(local)))
    np.testing.assert_allclose(metric.encode(form(table(local))).iloc[:, :-1], encoded(local.dt.tz_localize(None)))
    np.testing.assert_allclose(metric.encode(table(local.dt.tz_convert("Asia/Tokyo"))), metric.encode(table(local)))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%d/%m/%y"])
def test_day_and_month_are_never_guessed_or_swapped(form):
    early = WHEN.map(lambda when: when.replace(day=1 + when.day % 12)).dt.strftime(form)
    with pytest.warns(ColumnWarning, match="'it'.*day or the month.*dayfirst"):
        assert type_of(early) is None
    with pytest.raises(ValueError, match="day or the month"):
        encoded(early, it="date")
    swapped = WHEN.dt.strftime(form.replace("%d/%m", "%m/%d"))
    with pytest.warns(ColumnWarning, match="has the day first and .* the month"):
        type_of(WHEN.dt.strftime(form).where(OTHER > 0, swapped))
    with pytest.warns(ColumnWarning, match="should hold dates, but has '..?/[123]./"):
        AutoMetric().fit(table(WHEN.dt.strftime(form))).transform(table(swapped))


def test_spellings_of_a_category():
    clean = np.array(["São Paulo", "Zürich", "Ayr"])[np.arange(N) % 7 % 3]
    ways = [
        str.upper,
        " {} ".format,
        lambda text: unicodedata.normalize("NFD", text),
        lambda t: t.replace(" ", "\u00a0 "),
    ]
    np.testing.assert_array_equal(encoded([ways[row % 4](text) for row, text in enumerate(clean)]), encoded(clean))


@pytest.mark.parametrize("count", [3, 100, 101, 3000])
def test_every_category_counts_in_bounded_width(count):
    codes = pd.DataFrame({"it": [f"z{code}" for code in range(count)]})
    Z = AutoMetric().fit(pd.concat([codes] * 3)).transform(codes)
    assert Z.shape[1] <= 114
    assert pdist(Z).min() > 0.7


@pytest.mark.parametrize("codes", [[77, 99], [97, 98, 99], [888], [-1], [-9, -8], [-999.9], [9998, 9999]])
@pytest.mark.parametrize("dtype", ["float32", "float64", "str"])
def test_codes_for_no_answer(codes, dtype):
    hours = 3.0 + np.arange(N) % 10
    unanswered = np.arange(N) % 7 == 0
    coded = pd.Series(np.where(unanswered, np.resize(codes, N), hours))
    expected = encoded(np.where(unanswered, np.nan, hours))
    metric = AutoMetric().fit(table(coded.astype(dtype)))
    for precision in ("float32", "float64"):
        np.testing.assert_allclose(metric.encode(table(coded.astype(precision))).iloc[:, :-1], expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.floats(100.5, 1e8).filter(lambda v: v % 1 and not str(v).startswith("999")),
        min_size=1,
        max_size=25,
        unique=True,
    ),
    st.sampled_from([-1, 1]),
)
def test_far_values_keep_their_order_and_leave_the_rest_their_spread(far, sign):
    values = sign * np.r_[np.linspace(1, 20, N - len(far)), sorted(far)]
    z = sign * encoded(values)[:, 0]
    assert (np.diff(z) >= 0).all()
    assert z[-1] > z[-len(far) - 1]
    assert z[: -len(far)].std() > 0.15


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_an_order_is_kept(form):
    ranks = np.arange(N) * 7 % 4
    frame = table(pd.Categorical.from_codes(ranks, ["poor", "fair", "good", "excellent"], ordered=True))
    given = form(frame)
    if isinstance(given, pl.DataFrame):
        given = given.cast({"it": pl.String}).cast({"it": pl.Enum(list(frame["it"].cat.categories))})
    np.testing.assert_allclose(AutoMetric().fit(given).encode(frame.astype({"it": str}))["it"], ranks / ranks.std())


@pytest.mark.parametrize(
    "join", [", ".join, "|".join, "; ".join, " / ".join, list, set, str, np.array, lambda tags: str(np.array(tags))]
)
def test_tags(join):
    names = np.array(["pool", "gym", "sea view", "lift", "porch"])
    lists = [names[row].tolist() for row in np.random.default_rng(1).random((N, 5)) < 0.4]
    np.testing.assert_allclose(
        pdist(encoded(list(map(join, lists)))), pdist(MultiLabelBinarizer().fit_transform(lists))
    )


def test_a_mistyped_name_is_nearest_to_its_own():
    rng = np.random.default_rng(1)
    names = [" ".join(map("".join, rng.choice(list("abdeiklmnorstu"), (2, 7)))) for _ in range(N)]
    mistyped = [name[:cut] + name[cut + 1 :] for name, cut in zip(names, rng.integers(15, size=N), strict=True)]
    metric = AutoMetric().fit(pd.DataFrame({"name": names}))
    D = cdist(*(metric.transform(pd.DataFrame({"name": each})) for each in (mistyped, names)))
    assert np.mean(D.argmin(axis=1) == np.arange(N)) > 0.99


TYPES = [
    ("a", np.arange(N), None),
    ("a", np.sort(_rng.choice(3000, N, replace=False)) + 5000, None),
    ("a", np.r_[np.nan, 1:N], None),
    ("a", _rng.permutation(N).astype(str), None),
    ("a", [f"{code:032x}" for code in _rng.integers(2**62, size=N)], None),
    ("a", [f"Patient {row}" for row in range(N)], None),
    ("customerId", _rng.integers(5000, size=N), None),
    ("firm", 1 + np.arange(N) // 5, None),
    ("shop_id", _rng.integers(4, size=N), "category"),
    ("zipcode", _rng.integers(98001, 98040, N), "category"),
    ("a", _rng.integers(75001, 75021, N).astype(str), "category"),
    ("a", _rng.choice(["<=50K", ">50K"], N), "category"),
    ("a", _rng.choice(["10-19", "20-29", "30-39"], N), "category"),
    ("a", _rng.choice(["1.2.10", "1.3.11", "2.1.12"], N), "category"),
    ("a", _rng.choice(["May", "June"], N), "category"),
    ("a", _rng.choice(["170", "171a", "172b"], N), "category"),
    ("a", np.arange(N, dtype=float), "number"),
    ("a", np.arange(1700, 1700 + N), "number"),
    ("a", 20_000 + _rng.choice(4000, N, replace=False), "number"),
    ("paid", _rng.integers(10**6, size=N), "number"),
    ("a", _rng.choice(["36 months", "60 months"], N), "number"),
    ("a", [f"{row // 5}:{row % 60:02}" for row in range(N)], "number"),
    ("a", [f"{1950 + row // 4} Q{1 + row % 4}" for row in range(N)], "date"),
    ("a", WHEN.dt.strftime("%I:%M %p"), "date"),
    ("a", WHEN.dt.strftime("%Y%m%d").astype(int), "date"),
    ("opioid", _rng.integers(400, size=N), "number"),
    ("lines_of_code", _rng.integers(400, size=N), "number"),
    ("a", [f"{16 + row % 9}:{row % 60:02}" for row in range(N)], "number"),
    ("a", pd.Categorical(AMOUNTS), "number"),
    ("a", [f"{street}straße {number}" for number, street in enumerate(_rng.choice(["Berg", "Tal"], N))], "text"),
    ("a", [str(row) for row in _rng.normal(size=(N, 3)).tolist()], "vector"),
    (
        "a",
        [f"{first}son, {last}" for first, last in _rng.choice(["Al", "Bo", "Cy", *"defghijklmnopq"], (N, 2))],
        "text",
    ),
]


@pytest.mark.parametrize(("name", "column", "expected"), TYPES, ids=[f"{each[0]} {each[1][1]}" for each in TYPES])
def test_the_guess(name, column, expected):
    assert type_of(column, name) == expected


def test_an_unread_cell_is_named_and_missing():
    typed = pd.Series([f"{v:.2f} kg" for v in AMOUNTS])
    metric = AutoMetric().fit(table(typed))
    with pytest.warns(ColumnWarning, match="'it' of X should hold numbers, but has '7 lb' in row 200"):
        Z = metric.transform(table(typed.mask(typed.index == 200, "7 lb")))
    np.testing.assert_array_equal(Z, metric.transform(table(typed.mask(typed.index == 200))))
    with pytest.warns(ColumnWarning, match="'refused'"):
        metric.fit(table(typed.mask(OTHER > 1, "refused")))
    assert "refused" in metric.cleaned_["it"]
    assert metric.encode(table(typed.mask(OTHER > 1, "refused")))["it is missing"].sum() == np.sum(OTHER > 1)


EVERY_TYPE = pd.DataFrame(
    {
        "price": [f"{v:,.2f} €".translate(SWAP) for v in AMOUNTS],
        "when": WHEN.dt.strftime("%d/%m/%Y %H:%M"),
        "ward": 101 + np.arange(N) % 4,
        "grade": pd.cut(OTHER, 4, labels=list("dcba")),
        "extras": [list("abc")[: row % 4] for row in range(N)],
        "<i>name</i>": [f"Ann {'xyz'[row % 3] * (row % 40)}" for row in range(N)],
        "plan": list(_rng.normal(size=(N, 2))),
        "secret": OTHER,
    }
)
DECLARED = {"ward": "category", "secret": "drop", "<i>name</i>": "text"}


def test_the_user_has_the_last_word_and_it_is_stored(tmp_path):
    metric = AutoMetric(column_types=DECLARED).fit(EVERY_TYPE)
    assert list(metric.column_types_.values()) == ["number", "date", "category", "ordered", "tags", "text", "vector"]
    html = metric._repr_mimebundle_()["text/html"]
    assert all(words in html for words in ("day first", "decimal comma", "column_types drops it", "&lt;i&gt;name"))
    assert "<i>name" not in html
    metric.save(tmp_path / "metric.npz")
    for again in (load(tmp_path / "metric.npz"), pickle.loads(pickle.dumps(metric))):
        assert again.column_types == DECLARED
        assert again.column_types_ == metric.column_types_
        np.testing.assert_array_equal(again.transform(EVERY_TYPE), metric.transform(EVERY_TYPE))


@pytest.mark.parametrize("kind", ["number", "category", "ordered", "date", "tags", "text", "vector"])
@pytest.mark.parametrize("name", list(EVERY_TYPE))
@pytest.mark.filterwarnings("ignore::metriclearn.ColumnWarning")
def test_any_declared_type_works_or_is_refused_by_name(name, kind):
    try:
        metric = AutoMetric(column_types={name: kind}).fit(EVERY_TYPE)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = repr(name)
        assert metric.column_types_[name] == kind
        assert np.isfinite(metric.transform(EVERY_TYPE)).all()
    assert repr(name) in refusal


def test_a_wrong_name_or_type_lists_the_right_ones():
    with pytest.raises(ValueError, match=r"'wards'.*'price', 'when', 'ward'"):
        AutoMetric(column_types={"wards": "category"}).fit(EVERY_TYPE)
    with pytest.raises(ValueError, match=r"'ward'.*'number'.*'drop'.*'factor'"):
        AutoMetric(column_types={"ward": "factor"}).fit(EVERY_TYPE)


def test_every_estimator_reads_through_it():
    frame = EVERY_TYPE[["price", "ward", "secret"]]
    types = {"ward": "category", "secret": "drop"}
    y = np.array([0.0, 3, 1, 2])[frame["ward"] - 101] + OTHER
    assert MetricRegressor(column_types=types).fit(frame, y).column_types_ == {"price": "number", "ward": "category"}
    assert compare(frame, y, column_types=types, cv=2)["r2"].max() < 0.7 < compare(frame, y, cv=2)["r2"].max()
    np.testing.assert_allclose(AutoCluster(1).fit(frame).describe()["price"], AMOUNTS.mean())
    with pytest.raises(ValueError, match="column_types is for an AutoMetric"):
        MetricRegressor(RCA(), column_types=types).fit(frame, y)


def test_a_target_as_typed():
    level = (3 + OTHER).round(1)
    typed = pd.Series(np.where(level < 1, "<1.0", level.astype(str)))
    expected = RFM().fit(OTHER[:, None], np.maximum(level, 1))
    np.testing.assert_allclose(RFM().fit(OTHER[:, None], typed).components_, expected.components_)
    with pytest.raises(ValueError, match="'haemolysed'"):
        AutoMetric().fit(OTHER[:, None], typed.mask(typed.index == 5, "haemolysed"))
