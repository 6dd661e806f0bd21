"""A new optimizer's experimental section: several ordinary studies, and one page on them all.

`specs` chooses the studies, `evidence` holds their results, `findings` and `objections` put those
into sentences, and `page` writes the report and the manuscript.
"""
