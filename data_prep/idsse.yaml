# Seven matches of the German first and second divisions: optical tracking at 25 Hz, with events.
credit: IDSSE, by Bassek, Rein, Weber and Memmert (2025), with data of the DFL
licence: CC BY 4.0
page: https://doi.org/10.1038/s41597-025-04505-y
url: https://huggingface.co/datasets/pysport/idsse-data/resolve/a715a38dfbaf5f58e431727c2b78d174101a703c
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
sha256:
  DFL_04_03_positions_raw_observed_DFL-COM-000001_DFL-MAT-J03WMX.xml:
    d3dd92e509421a6466acb0a083c009035f1751bc5fd9ef42ffa8f20d01cf7d49
  DFL_04_03_positions_raw_observed_DFL-COM-000001_DFL-MAT-J03WN1.xml:
    56ef948961a18e150dba0b7b16869d0008ff66f3050a0c355d31fa5b8ec2fcec
  DFL_04_03_positions_raw_observed_DFL-COM-000002_DFL-MAT-J03WOH.xml:
    ec4dcf30200aad694dea263d5289485fcd0ca42badddaeb7c81f5cd5a4229d4f
  DFL_04_03_positions_raw_observed_DFL-COM-000002_DFL-MAT-J03WOY.xml:
    a228ef0e676d009cefff1580fcb721b53f598454eb120ec347e0a628a3a4646b
  DFL_04_03_positions_raw_observed_DFL-COM-000002_DFL-MAT-J03WPY.xml:
    845202c29ad93d696653436da426a7cdaefb848298e07b7343de6529581671e1
  DFL_04_03_positions_raw_observed_DFL-COM-000002_DFL-MAT-J03WQQ.xml:
    cbefcb0bd7f39f3b94ee69a7bc97aac0f936425062c1cc1b144733df36804d6f
  DFL_04_03_positions_raw_observed_DFL-COM-000002_DFL-MAT-J03WR9.xml:
    70b63069189019066fb7e3d9db891122edfe787f3a43ba522ebe45ed89ea0269
