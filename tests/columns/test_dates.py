import numpy as np
import pandas as pd

from widemargin import TableEncoder


def encoded(training, later):
    encoder = TableEncoder().fit(training)
    return pd.DataFrame(encoder.transform(later), columns=encoder.get_feature_names_out())


def test_cycles_and_gaps_agree_with_pandas():
    start = pd.Series(pd.date_range("2019-01-01", periods=400, freq="29h"))
    frame = pd.DataFrame({"start": start, "end": start + pd.Timedelta("36h")})
    found = encoded(frame, frame.astype(str))
    for cycle, turns in (("hour", start.dt.hour / 24), ("weekday", start.dt.day_of_week / 7)):
        np.testing.assert_allclose(found[f"start:{cycle}_sin"], np.sin(2 * np.pi * turns), 0, 1e-9)
    season = np.cos(2 * np.pi * (start.dt.day_of_year - 1) / 365)
    np.testing.assert_allclose(found["start:season_cos"], season, atol=0.03)
    assert found["start:weekend"].tolist() == (start.dt.day_of_week >= 5).tolist()
    np.testing.assert_allclose(found["end-start"], 1.5)


def test_the_trend_stops_at_the_training_range_and_a_gap_takes_the_mean():
    training = pd.DataFrame({"day": ["2024-01-01", "2024-01-05"]})
    found = encoded(
        training, pd.DataFrame({"day": ["1999-01-01", "2024-01-02", None, "2050-01-01"]})
    )
    assert found.to_dict("list") == {"day:trend": [0, 1, 2, 4]}
