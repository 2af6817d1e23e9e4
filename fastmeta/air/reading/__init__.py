"""Reading air-quality files, on top of `fastmeta.io`.

``layouts`` converts grids to ``records``, ``site_frame`` cleans one site's records into a frame, and
``daily`` and ``weather`` hold the public functions.
"""
