"""Linear SVMs, for wide sparse rows and for very many."""
