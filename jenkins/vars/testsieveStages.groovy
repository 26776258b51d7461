import org.jenkinsci.plugins.pipeline.modeldefinition.Utils

// Makes a stage of each test set in a plan from testsieveSelect. The block gets a rig ready and
// calls its argument there. Fails, once all have ended, unless each set that was owed has passed.
def call(Map plan, Closure onRig = null) {
    List lanes = plan.everything ? [['all tests']] : plan.lanes
    List passed = []
    Map branches = [:]
    lanes.each { lane ->
        branches[title(plan, lane.join(', '))] = {
            if (onRig) {
                onRig({ runLane(plan, lane, passed) })
            } else {
                runLane(plan, lane, passed)
            }
        }
    }
    plan.skipped.each { set ->
        branches[title(plan, set)] = { showSkipped(plan, set, plan.reasons[set]) }
    }
    parallel branches
    List owed = lanes.flatten().findAll { set -> !passed.contains(set) }
    if (owed) {
        error "Failed or did not run: ${title(plan, owed.join(', '))}"
    }
}

def runLane(Map plan, List lane, List passed) {
    Map outcome = [:]
    lane.each { set ->
        if (outcome.ranEverything) {
            showSkipped(plan, set, 'all tests have just run on this rig')
        } else {
            outcome = runStage(plan, set)
        }
        if (outcome.passed) {
            passed.add(set)
        }
    }
}

def runStage(Map plan, String set) {
    Map outcome = [:]
    stage(title(plan, set)) {
        echo "Runs: ${plan.reasons[set] ?: 'there is no selection'}"
        // The rig's other sets still run after a failure, but not after an abort.
        catchError(buildResult: 'FAILURE', stageResult: 'FAILURE', catchInterruptions: false) {
            outcome = testsieveRun.attempt(plan.job + (plan.everything ? [everything: true] : wholeSet(plan, set)))
            if (!outcome.passed) {
                error "Tests failed in ${title(plan, set)}"
            }
        }
    }
    return outcome
}

// The plan has applied the budget. Applied again, it could leave a green stage that ran nothing.
def wholeSet(Map plan, String set) {
    return [set: set, selectOptions: (plan.job.selectOptions ?: []) + ['--budget=100%']]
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
