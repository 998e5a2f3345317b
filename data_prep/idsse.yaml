# Seven matches of the German first and second divisions: optical tracking at 25 Hz, with events.
credit: IDSSE, by Bassek, Rein, Weber and Memmert (2025), with data of the DFL
licence: CC BY 4.0
page: https://doi.org/10.1038/s41597-025-04505-y
url: https://huggingface.co/datasets/pysport/idsse-data/resolve/main
files:
  - DFL_02_01_matchinformation_DFL-COM-000002_{id}.xml
  - DFL_03_02_events_raw_DFL-COM-000002_{id}.xml
  - DFL_04_03_positions_raw_observed_DFL-COM-000002_{id}.xml
matches:
  DFL-MAT-J03WMX: &first-division
    - DFL_02_01_matchinformation_DFL-COM-000001_{id}.xml
    - DFL_03_02_events_raw_DFL-COM-000001_{id}.xml
    - DFL_04_03_positions_raw_observed_DFL-COM-000001_{id}.xml
  DFL-MAT-J03WN1: *first-division
  DFL-MAT-J03WOH:
  DFL-MAT-J03WOY:
  DFL-MAT-J03WPY:
  DFL-MAT-J03WQQ:
  DFL-MAT-J03WR9:
labels: rules
test: [DFL-MAT-J03WR9]
