# Li and Link's three demo matches, the only public human labels in their six phases.
# The address is a sharing page, not a file: download the folder there, and pass it or its zip archive with --files.
credit: Li and Link's demo data
licence: as stated by the authors
page: https://syncandshare.lrz.de/getlink/fiSLmtY6A2V4nvbYpiRgw6/
labels: authors
