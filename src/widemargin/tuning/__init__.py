"""The main job: candidates, search, refit and evaluation."""
