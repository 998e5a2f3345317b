# Ten A-League matches of 2024/25: broadcast tracking at 10 Hz, with the vendor's phases and events.
credit: SkillCorner open data
licence: MIT
page: https://github.com/SkillCorner/opendata
url: https://github.com/SkillCorner/opendata/raw/refs/heads/master/data/matches
files:
  - "{id}/{id}_match.json"
  - "{id}/{id}_tracking_extrapolated.jsonl"
  - "{id}/{id}_phases_of_play.csv"
  - "{id}/{id}_dynamic_events.csv"
matches: {1886347, 1899585, 1925299, 1953632, 1996435, 2006229, 2011166, 2013725, 2015213, 2017461}
labels: vendor
test: [1996435, 2017461]
