package main

// The defences of overlapping batches, repeated bids, backlogs, steps, sweeps, and one call's own lease.
var speedMutants = []mutant{
	{"overlap: a job waits for those that it follows from", at("in-order", alwaysFalse),
		inFleet("TestReleaseDoesNotOvertakeItsBid", "TestBidDoesNotOvertakeTheReleaseOfItsName")},
	{"overlap: an overtaken report is not believed", at("overtaken", alwaysFalse),
		inFleet("TestOvertakenReportDoesNotUndoAQuarantine")},

	{"insist: a refusal waits for the last copy", at("last-copy", alwaysFalse, 3),
		inFleet("TestRefusalDoesNotCountWhileACopyOfTheBidIsOnItsWay")},

	{"backlog: a renewal counts from when it left", at("departure", drop),
		inAPI("TestLocksOutliveABacklogOfRenewals")},
	{"backlog: that is when its first request did", at("first-departure", alwaysTrue),
		inQuorum("TestQueuedRenewalCountsFromWhenItsFirstGrantedRequestLeft")},
	{"backlog: no renewal is sent behind another", at("one-renewal", alwaysFalse),
		inAPI("TestNoRenewalFollowsOneThatMostVotersHaveYetToAnswer")},
	{"backlog: an urge outlasts a stalled renewal", at("put-off", alwaysFalse, 2, 2),
		inQuorum("TestUrgeWaitsForAStalledRenewal")},
	{"backlog: a second renewal goes to the back", at("follows-behind", alwaysFalse),
		inQuorum("TestRenewalIsDueWithinAFloorAndASecondOneLast")},
	{"backlog: a renewal outlasts one broken connection", at("renew-again", alwaysFalse),
		inAPI("TestRenewalOnABrokenConnectionIsSentAgainAtOnce")},
	{"backlog: the earliest deadline goes first", at("due", zero),
		inAPI("TestLocksOutliveABacklogOfRenewals")},

	{"step: looks for its names' queues", at("calm", alwaysTrue),
		inFleet("TestBidAmongManyDoesNotPassAWaiter", "TestReleaseAmongManyGivesUpItsPlace")},
	{"step: looks for long holds", at("calm-list", alwaysFalse),
		inFleet("TestBidAmongManyDoesNotPassALongHoldThatLacksItsKey")},
	{"step: sees a queue that it began", at("calm-ends", drop),
		inFleet("TestBidAmongManySeesAWaiterOfItsOwnBatch")},

	{"sweep: its token is above every mark", at("sweep-token", drop),
		inShapes("TestSweepHasOneTokenAboveEveryNamesMark")},
	{"sweep: keeps no name after one that it lost", at("sweep-prefix", alwaysFalse),
		inShapes("TestSweepKeepsNoNameAfterOneThatItLostBeforeItsTokenWasRecorded")},

	{"one call's lease: waits for idle clients to read it", at("sudden", alwaysFalse),
		inQuorum("TestLongLeaseThatNobodyExpectsCountsOnceIdleClientsHaveReadItToo")},
	{"one call's lease: is announced as it is listed", at("announce-listed", alwaysTrue),
		inFleet("TestOneCallsLongLeaseIsAnnouncedByTheBatchThatListsIt")},
}
