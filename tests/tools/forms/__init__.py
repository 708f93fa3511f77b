"""Every form of every argument that the installed DALI's schemas describe.

schemas      what DALI declares: each argument's type, default, documented words and tensor forms
bases        calls that work, to start from: those of `draws`, and readers of small datasets
variations   each base with one thing changed: an argument, an input, or a list of inputs
known        where feedline differs on purpose, as docs/differences.md says
"""
