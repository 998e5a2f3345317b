# SkillCorner's eight in-possession phases. The intentions and ranks are this project's own; the durations and
# transitions are those seen in the five training matches of the A-League benchmark.
phases:
  - {name: build_up, intention: Keep Possession, min_seconds: 2.0, rank: 0, never_after: [chaotic, direct, finish, quick_break, set_play, transition]}
  - {name: create, intention: Invade Opponent Space, min_seconds: 0.4, rank: 1, never_after: [chaotic, quick_break, transition]}
  - {name: direct, intention: Invade Opponent Space, min_seconds: 2.0, rank: 1, never_after: [finish, quick_break, set_play, transition]}
  - {name: transition, intention: Invade Opponent Space, min_seconds: 3.0, rank: 1, opens_only: true}
  - {name: quick_break, intention: Invade Opponent Space, min_seconds: 3.0, rank: 1, opens_only: true}
  - {name: finish, intention: Scoring, min_seconds: 1.0, rank: 2, never_after: [build_up, chaotic]}
  - {name: set_play, intention: Scoring, min_seconds: 3.0, rank: 2, opens_only: true}
  - {name: chaotic, intention: Contest Possession, min_seconds: 2.0, rank: 0, never_after: [create, direct, set_play, transition]}
