import table_models

from widemargin import save_model


def test_it_describes_the_table_model(ours):
    save_model(model := table_models.fitted("cells"), "model.wm")
    text = " ".join(ours("inspect model.wm").out.split())
    assert "kernel='laplacian'" in text
    assert "linear=True, has_ids=True)" in text
    assert f"240 training rows in {len(model[-1].ridge_.starts) - 1} cells" in text
