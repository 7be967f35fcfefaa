package main

func inHosted(names ...string) tests { return tests{pkg: "./internal/test/suite/hosted", names: names} }

// The defences on hosted services and behind proxies.
var hostedMutants = []mutant{
	{"hosted: a proxy for shards is found out", at("sharded", alwaysFalse),
		inHosted("TestOneHolderBesideRedsyncBehindTwemproxy")},
	{"hosted: also once it is given more", at("retrial", alwaysFalse),
		inHosted("TestProxyThatIsGivenMoreShardsIsTriedAgain")},
	{"hosted: an outage is no limit", at("control", alwaysFalse),
		tests{pkg: "./internal/store", names: []string{"TestOutageBehindAProxyIsNoLimit"}}},
	{"hosted: a master must refuse others' keys", at("strays", alwaysFalse),
		tests{pkg: "./internal/store", names: []string{"TestMasterThatTakesOthersKeysGetsOneSlotACall"}}},
	{"hosted: it gets a call for each lock", at("one-lock", alwaysFalse),
		inFleet("TestLocksThatMayBeOnDifferentShardsShareNoCall")},
	{"hosted: a list looks for every shard", at("every-shard", oneIsEnough),
		inHosted("TestListIsCompleteOverShards/twemproxy")},
	{"hosted: INFO is read again after a vote", at("same-facts", alwaysTrue),
		inHosted("TestStaleInfoGivesNoSecondHolder")},
	{"hosted: until then, it may have evicted", at("unconfirmed-evictions", alwaysFalse),
		inHosted("TestEvictionGivesNoSecondHolder/NoScriptInfo/Single")},
	{"hosted: without replication ids, it may have been promoted", at("maybe-promoted", drop),
		inHosted("TestFailoverGivesNoSecondHolder/and_back")},
}
