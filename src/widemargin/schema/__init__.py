"""Raw columns to typed ones, under one schema: inferred from the training table, stored in the
model, and applied to every later table, whether it comes from a file or a data frame."""
