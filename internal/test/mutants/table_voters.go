package main

// The defences of who the voters are.
var votersMutants = []mutant{
	{"lanes: two voters are two servers", at("same-run", alwaysFalse),
		onServers("TestOneServerUnderTwoAddressesIsRefused")},

	{"sets: are claimed", at("claim-set", alwaysFalse),
		onServers("TestClientWithOtherServersIsRefused")},
	{"sets: a win has a majority of each", at("every-set", alwaysTrue),
		onServers("TestReplacingOneServerGivesNoSecondHolder")},
	{"sets: every master is asked first", at("canvass", alwaysFalse),
		onServers("TestSingleAndClusterRefuseEachOtherOnEveryMaster")},
	{"sets: an idle locker keeps its claim", at("idle-claim", alwaysFalse),
		onServers("TestLockerThatIsIdleKeepsAStrayOut")},
	{"sets: a cluster node is no proxy", at("vetting", alwaysFalse),
		onServers("TestPlainClientOnAClusterNodeIsRefusedEveryName")},

	{"succession: the first hello may name the successor", at("first-hello", alwaysFalse),
		inFleet("TestFirstHelloCountsOnlyAfterAnotherDial")},
	{"succession: most Sentinels must name the master", at("most-sentinels", oneIsEnough, 2),
		inFleet("TestOneSentinelOfThreeDoesNotClearAMaster")},
	{"succession: or it renews nothing", at("firm", alwaysTrue, 2),
		inQuorum("TestVoterThatMayHaveBeenReplacedRenewsNothing")},
	{"succession: then a dead replica costs nothing", at("named", drop),
		onServers("TestReplicaThatDiesCostsNothing")},
	{"succession: the address is dialled again", at("redial", drop),
		onServers("TestHolderFollowsAnAddressAwayFromAMasterThatLostItsReplica")},
	{"succession: a master that wakes is doubted", at("waking", alwaysFalse),
		onServers("TestMasterThatWakesWithoutItsReplicaIsDoubted")},
}
