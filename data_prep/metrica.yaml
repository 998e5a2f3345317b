# Three anonymous matches: tracking at 25 Hz, with events. The team in possession is inferred.
credit: Metrica Sports sample data
licence: none stated; public use should name the source
page: https://github.com/metrica-sports/sample-data
url: https://github.com/metrica-sports/sample-data/raw/e706dd506b360d69d9d123d5b8026e7294b13996/data
files:
  - "{id}/{id}_RawTrackingData_Home_Team.csv"
  - "{id}/{id}_RawTrackingData_Away_Team.csv"
  - "{id}/{id}_RawEventsData.csv"
matches:
  Sample_Game_1:
  Sample_Game_2:
  Sample_Game_3: ["{id}/{id}_metadata.xml", "{id}/{id}_tracking.txt", "{id}/{id}_events.json"]
labels: rules
