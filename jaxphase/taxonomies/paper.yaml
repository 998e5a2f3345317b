# Li and Link's three intentions and six phases.
phases:
  - {name: Build Up, intention: Invade Opponent Space, min_seconds: 1.0, rank: 1}
  - {name: Progression, intention: Invade Opponent Space, min_seconds: 1.0, rank: 2, never_after: [Counter Attack]}
  - {name: Counter Attack, intention: Invade Opponent Space, min_seconds: 2.0, rank: 2, never_after: [Progression]}
  - {name: Maintenance, intention: Keep Possession, min_seconds: 2.0, rank: 0}
  - {name: Sustained Threat, intention: Scoring, min_seconds: 1.0, rank: 3}
  - {name: Finishing, intention: Scoring, min_seconds: 0.4, rank: 4}
