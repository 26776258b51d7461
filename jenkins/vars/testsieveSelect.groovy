import groovy.json.JsonSlurper

// Returns the plan for testsieveStages. Without a sound answer, the plan is to run everything.
def call(Map job) {
    // Asked for on every run, so that an outage is not the first to find it missing.
    testsieveSupport.require(job, ['product', 'fallback'])
    String folder = testsieveSupport.freshFolder(job, 'selection')
    List arguments = testsieveSupport.selectArguments(job) + (job.rigs ? ["--split=${job.rigs}"] : [])
    String json = ''
    withEnv([testsieveSupport.listVariable('SELECT', arguments), testsieveSupport.variable('FOLDER', folder)]) {
        json = sh label: 'testsieve select', script: libraryResource('testsieve/select.sh'),
            returnStdout: true, encoding: 'UTF-8'
    }
    Map plan = readPlan(json, job.product.toString())
    if (!plan) {
        echo "testsieve gave no usable selection, so all tests of ${job.product} run"
        return [job: job, everything: true, sets: [], lanes: [], reasons: [:], skipped: []]
    }
    testsieveSupport.publish(job, folder)
    return plan + [job: job, everything: false]
}

// Copies into plain lists and maps, because the parser's own do not survive a Jenkins restart.
@NonCPS
def readPlan(String json, String product) {
    try {
        def answer = new JsonSlurper().parseText(json)
        List sets = answer.test_sets.collect { name -> name.toString() }
        List lanes = answer.rigs == null ? sets.collect { name -> [name] } :
            answer.rigs.collect { lane -> lane.collect { name -> name.toString() } }
        List skipped = answer.sets.findAll { set -> !sets.contains(set.name) }
        boolean isSound = answer.product == product && answer.sets.size() > 0 &&
            skipped.every { set -> set.run == 0 && set.skip + set.deferred > 0 } &&
            answer.run.every { test -> sets.contains(test.set) } &&
            lanes.flatten().containsAll(sets)
        return !isSound ? null : [
            id: answer.id.toString(),
            sets: sets,
            lanes: lanes,
            skipped: skipped.collect { set -> set.name.toString() },
            reasons: answer.sets.collectEntries { set -> [set.name.toString(), set.summary.toString()] },
        ]
    } catch (Exception ignored) {
        return null
    }
}
