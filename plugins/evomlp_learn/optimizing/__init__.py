"""The work of `evomlp optimize`: searches a trained model for the best inputs.

`request` reads what the user wants, with `formulas` for aims and conditions. `space` turns an
optimizer's points into rows that lie where the training data do, and `equations` makes those obey
sums such as a mixture's. `trials` runs searches and keeps all that they try. `candidates` decides
which searches to run and which rows to offer, `description` what to say of them, and `conflicts`
which conditions cannot be met.
"""
