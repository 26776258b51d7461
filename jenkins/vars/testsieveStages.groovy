import org.jenkinsci.plugins.pipeline.modeldefinition.Utils

// Makes a stage of each test set in a plan from testsieveSelect. The block gets a rig ready and
// calls its argument there. Fails, once all have ended, unless each set that was to run has passed.
def call(Map plan, Closure onRig = null) {
    List lanes = plan.everything ? [['all tests']] : plan.lanes
    Map passed = [:]
    Map branches = [:]
    lanes.each { sets ->
        Map lane = [sets: sets, ended: [], passed: passed]
        Closure runTests = { runLane(onThisRig(plan, it ?: [:]), lane) }
        branches[title(plan, sets.join(', '))] = {
            if (onRig) {
                onRig(runTests)
            } else {
                runTests()
            }
        }
    }
    plan.skipped.each { set ->
        branches[title(plan, set)] = { showIdle(plan, set) }
    }
    parallel branches
    List owed = lanes.flatten().findAll { set -> !passed[set] }
    if (owed) {
        error "Failed or did not run: ${title(plan, owed.join(', '))}"
    }
}

// Other options could change what is owed, and the plan's skips would no longer hold.
def onThisRig(Map plan, Map options) {
    if (options.any { name, value -> !['rig', 'fallback', 'beforeFallback'].contains(name) }) {
        error 'testsieve: runTests takes only rig, fallback and beforeFallback'
    }
    return plan + [job: plan.job + options]
}

// Called again after it was cut short, as by `retry`, it goes on with the sets that have not ended.
def runLane(Map plan, Map lane) {
    Map outcome = [:]
    lane.sets.findAll { set -> !lane.ended.contains(set) }.each { set ->
        if (outcome.ranEverything) {
            showSkipped(plan, set, 'all tests have just run on this rig')
        } else {
            outcome = runStage(plan, set, lane)
        }
        noteEnd(lane, set, outcome.passed)
    }
    lane.ended = []
}

// No later pass takes a failure back.
def noteEnd(Map lane, String set, boolean passed) {
    lane.ended.add(set)
    lane.passed[set] = passed && lane.passed[set] != false
}

def runStage(Map plan, String set, Map lane) {
    Map outcome = [:]
    stage(title(plan, set)) {
        echo "Runs: ${plan.reasons[set] ?: 'there is no selection'}"
        outcome = testsieveRun.attempt(plan.job + (plan.everything ? [everything: true] : wholeSet(plan, set))) {
            noteEnd(lane, set, false)
            // The rig's other sets still run. Around more than this, it would swallow a lost agent.
            catchError(buildResult: 'FAILURE', stageResult: 'FAILURE', catchInterruptions: false) {
                error "Tests failed or did not run in ${title(plan, set)}"
            }
        }
    }
    return outcome
}

// The plan has applied the budget. Applied again, it would defer tests that the plan has room for.
def wholeSet(Map plan, String set) {
    return [set: set, selectOptions: (plan.job.selectOptions ?: []) + ['--budget=100%']]
}

def showIdle(Map plan, String set) {
    if (!plan.deferred[set]) {
        showSkipped(plan, set, plan.reasons[set])
        return
    }
    stage(title(plan, set)) {
        echo "Deferred: ${plan.reasons[set]}"
        testsieveSupport.showDeferred(plan.job, plan.deferred[set])
    }
}

def showSkipped(Map plan, String set, String reason) {
    stage(title(plan, set)) {
        echo "Skipped: ${reason}"
        Utils.markStageSkippedForConditional(title(plan, set))
    }
}

// The prefix also keeps a set named failFast from being read as an option of `parallel`.
def title(Map plan, String name) {
    return "${plan.job.product}: ${name}".toString()
}
