import groovy.json.JsonSlurper

// Returns the plan for testsieveStages. Without a sound answer, the plan is to run everything.
def call(Map job) {
    // Asked for on every run, so that an outage is not the first to find it missing.
    testsieveSupport.require(job, ['product', 'fallback'])
    String folder = testsieveSupport.freshFolder(job, 'selection')
    String answer = "${folder}/selection.json"
    // Asked of `run`, so that the plan is made on the terms on which the rigs will run.
    List options = ['--plan', '--format=json'] + (job.rigs ? ["--split=${job.rigs}"] : [])
    def status = testsieveShell.start('testsieve select', 'testsieve', testsieveSupport.runArguments(job, folder, options), answer)
    Map plan = status == 0 ? readPlan(readFile(file: answer, encoding: 'UTF-8'), job.product.toString()) : null
    if (!plan) {
        echo "testsieve gave no usable selection, so all tests of ${job.product} run"
        return [job: job, everything: true, sets: [], lanes: [], reasons: [:], skipped: [], deferred: [:]]
    }
    testsieveSupport.publish(job, folder)
    testsieveSupport.describe(job, folder, false)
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
            deferred: skipped.findAll { set -> set.deferred > 0 }.collectEntries { set -> [set.name.toString(), set.deferred] },
            reasons: answer.sets.collectEntries { set -> [set.name.toString(), set.summary.toString()] },
        ]
    } catch (Exception ignored) {
        return null
    }
}
