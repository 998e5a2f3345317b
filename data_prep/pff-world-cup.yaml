# The 64 matches of the 2022 World Cup, without extra time. The knockouts, on which SoccerAI validates, are the test.
# PFF gives the files out on request. Pass the folder that holds its folders with --files. Tracking is optional.
credit: PFF FC World Cup 2022 data
licence: PFF FC's own terms
page: https://www.blog.fc.pff.com/blog/pff-fc-release-2022-world-cup-data
files: ["Metadata/{id}.json", "Rosters/{id}.json", "Event Data/{id}.json", "Tracking Data/{id}.jsonl"]
labels: rules
matches: {
  3812, 3813, 3814, 3815, 3816, 3817, 3818, 3819, 3820, 3821, 3822, 3823, 3824, 3825, 3826, 3827, 3828, 3829, 3830,
  3831, 3832, 3833, 3834, 3835, 3836, 3837, 3838, 3839, 3840, 3841, 3842, 3843, 3844, 3845, 3846, 3847, 3848, 3849,
  3850, 3851, 3852, 3853, 3854, 3855, 3856, 3857, 3858, 3859, 10502, 10503, 10504, 10505, 10506, 10507, 10508,
  10509, 10510, 10511, 10512, 10513, 10514, 10515, 10516, 10517
}
periods: [1, 2]
test: [
  10502, 10503, 10504, 10505, 10506, 10507, 10508, 10509, 10510, 10511, 10512, 10513, 10514, 10515, 10516, 10517
]
