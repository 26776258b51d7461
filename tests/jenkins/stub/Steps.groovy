import java.nio.file.Files
import java.nio.file.StandardCopyOption

// Pipeline steps for one build, over real folders and a real shell. Parallel branches take turns.
class Steps {
    Controller controller
    Map job
    int number

    String result = 'SUCCESS'
    StringBuilder log = new StringBuilder()
    Map<String, String> stages = [:]
    List<String> branches = []
    List<String> scripts = []
    List<String> reports = []
    List<String> locks = []
    Map currentBuild = [:]

    private File folder
    private Map<String, String> variables = [:]
    private String currentStage
    private Map<String, Integer> calls = [:]
    private boolean isOffline
    private List<String> replacedAgents = []

    void worsen(String to) { result = [result, to].max { ['SUCCESS', 'UNSTABLE', 'FAILURE', 'ABORTED'].indexOf(it) } }

    void fail(String message) {
        worsen('FAILURE')
        echo "ERROR: $message"
    }

    Map<String, String> environment() { (job.env + variables).findAll { it.value } }

    void markSkipped(String name) {
        assert name == currentStage
        stages[name] = 'skipped'
    }

    File archiveOf(String name) { new File(controller.home, "archives/$name") }

    void echo(message) { log << message << '\n' }

    void error(message) { throw new Failure(message.toString()) }

    void unstable(message) {
        worsen('UNSTABLE')
        if (currentStage) stages[currentStage] = 'unstable'
        echo "WARNING: $message"
    }

    // It catches a lost agent too, whatever `catchInterruptions` says.
    void catchError(Map options, Closure body) {
        try {
            body()
        } catch (Interruption interruption) {
            if (options.catchInterruptions == false && interruption.isActual) throw interruption
            worsen('ABORTED')
            stages[currentStage] = 'failed'
        } catch (Failure | AgentOffline failure) {
            [options.message, failure.message].findAll().each { echo "ERROR: $it" }
            worsen(options.buildResult)
            stages[currentStage] = [FAILURE: 'failed', UNSTABLE: 'unstable'][options.stageResult]
        }
    }

    Closure agent() { return { it instanceof AgentOffline || it instanceof Interruption && !it.isActual } }

    Closure nonresumable() { return { false } }

    void retry(Map options, Closure body) {
        try {
            body()
        } catch (Exception thrown) {
            if (options.count == 1 || !options.conditions.any { it(thrown) }) throw thrown
            echo 'Retrying'
            retry(options + [count: options.count - 1], body)
        }
    }

    void stage(name, Closure body) {
        assert stages[name.toString()] in [null, 'cut'] : "two stages are named $name"
        String outer = currentStage
        stages[currentStage = name.toString()] = 'passed'
        try {
            body()
        } catch (Failure failure) {
            stages[currentStage] = 'failed'
            throw failure
        } catch (AgentOffline | Interruption cut) {
            if (stages[currentStage] != 'failed') stages[currentStage] = 'cut'
            throw cut
        } finally {
            currentStage = outer
        }
    }

    void parallel(Map bodies) {
        assert bodies && !bodies.containsKey('failFast')
        List<Exception> failures = []
        bodies.each { String name, Closure body ->
            branches << name
            try { body() } catch (Failure | AgentOffline | Interruption failure) { failures << failure }
        }
        if (failures) throw failures.min { [AgentOffline, Failure, Interruption].indexOf(it.getClass()) }
    }

    // The boards take turns, as if other jobs held the rest.
    void lock(Map options, Closure body) {
        List<Map> labelled = job.resources.findAll { it.label == options.label }
        List<Map> taken = options.quantity == 1 ? [labelled[locks.size() % labelled.size()]] : labelled
        locks << taken*.name.join(',')
        List given = ["$options.variable=${locks.last()}"]
        taken.eachWithIndex { resource, index ->
            given += ["$options.variable$index=$resource.name", "$options.variable${index}_PORT=$resource.port"]
        }
        withEnv(given, body)
    }

    // Each job has its own workspace on each agent, and finds it as it left it.
    void node(label, Closure body) {
        String name = label + '-spare' * replacedAgents.count(label.toString())
        def workspace = new File(controller.home, "agents/$name/work space/$job.name")
        workspace.mkdirs()
        def own = [NODE_NAME: name, BUILD_URL: "https://jenkins.invalid/job/$job.name/$number/"] + (job.agents[label.toString()] ?: [:])
        try {
            within(workspace) { withEnv(own.collect { key, value -> "$key=$value" }, body) }
        } finally {
            if (isOffline) replacedAgents << label.toString()
            isOffline = false
        }
    }

    boolean isUnix() {
        needAgent('isUnix')
        environment().OS != 'Windows_NT'
    }

    void dir(path, Closure body) { within(file(path), body) }

    void withEnv(List assignments, Closure body) {
        def outer = variables
        variables = outer + assignments.collectEntries { it.toString().split('=', 2) as List }
        try { body() } finally { variables = outer }
    }

    String credentials(String id) { job.credentials[id] ?: error("no credentials $id") }

    String string(Map binding) { "$binding.variable=${credentials(binding.credentialsId)}" }

    void withCredentials(List bindings, Closure body) { withEnv(bindings, body) }

    void script(Closure body) { body() }

    void build(Map options) { echo "Scheduling $options.job" }

    String libraryResource(String path) { new File(controller.library, "resources/$path").getText('UTF-8') }

    def sh(String script) { sh(script: script) }

    def sh(Map options) {
        assert isUnix() : 'Windows has no sh'
        runScript(options) { String text ->
            def script = new File(controller.home, 'script.sh')
            script.setText(text, 'UTF-8')
            def interpreter = text.startsWith('#!') ? [text.readLines()[0].drop(2)] : ['/bin/sh', '-xe']
            launch(interpreter + script.path, environment(), null)
        }
    }

    def bat(Map options) {
        assert !isUnix() : 'Batch scripts can only be run on Windows nodes'
        runScript(options) { String text ->
            def onPath = { words, given, output -> launch(['/usr/bin/env'] + words, given, output) }
            new Batch(variables: environment(), folder: folder, launch: onPath, echo: this.&echo).run(text)
        }
    }

    Map scm() { [userRemoteConfigs: [[url: job.repository]], extensions: []] }

    Map scmGit(Map options) { options }

    // Detached, and untracked files stay. Unless a commit is named, it is a shallow copy of the newest.
    Map checkout(Map scm) {
        needAgent('checkout')
        Map remote = scm.userRemoteConfigs[0]
        def head = new File(controller.home, 'head')
        String script = '''git init -q -b main && git fetch -q --depth "$1" "file://$2" "$3" &&
            git checkout -qf --detach "$4" && git rev-parse HEAD'''
        List words = [scm.branches ? '1000' : '1', remote.url, remote.refspec ?: 'HEAD', scm.branches ? scm.branches[0].name : 'FETCH_HEAD']
        if (launch(['/bin/sh', '-c', script, 'sh'] + words, environment(), head) != 0) error 'The checkout failed'
        [GIT_COMMIT: head.text.trim()]
    }

    List<String> copyArtifactPermission(String jobs) { jobs.split(',')*.trim() }

    void properties(List given) { controller.copiers[job.name] = given.flatten() }

    void deleteDir() { file('').deleteDir() }

    boolean fileExists(path) { file(path).exists() }

    String readFile(Map options) { file(options.file).getText(options.encoding) }

    void writeFile(Map options) {
        file(options.file).parentFile.mkdirs()
        file(options.file).setText(options.text, 'UTF-8')
    }

    void stash(Map options) { copy(folder, options.includes, stashOf(options.name), false) }

    void unstash(name) { copy(stashOf(name), '**', file(''), false) }

    void archiveArtifacts(Map options) {
        needAgent('archiveArtifacts')
        def stamp = new File(archiveOf(job.name), ".build-$number")
        if (!stamp.exists()) {
            stamp.parentFile.deleteDir()
            stamp.mkdirs()
        }
        copy(folder, options.artifacts, archiveOf(job.name), options.allowEmptyArchive)
    }

    void copyArtifacts(Map options) {
        if (!controller.copiers[options.projectName]?.contains(job.name)) {
            error "Unable to find project for artifact copy: $options.projectName"
        }
        copy(archiveOf(options.projectName), options.filter, file(options.target ?: '.'), options.optional)
    }

    void junit(Map options) {
        def found = matching(file(''), options.testResults)
        if (!found && !options.allowEmptyResults) error 'No test report files were found'
        reports.addAll(found.collect { file(it).getText('UTF-8') })
    }

    // LOSE_AGENT and REMOVE_AGENT name a call, such as `archiveArtifacts 2`, at which the agent goes.
    private void needAgent(String step) {
        assert folder : "$step needs a node"
        String call = "$step ${calls[step] = (calls[step] ?: 0) + 1}"
        isOffline |= call in [job.env.LOSE_AGENT, job.env.REMOVE_AGENT]
        if (call == job.env.REMOVE_AGENT) throw new Interruption(isActual: false)
        if (isOffline) throw new AgentOffline()
    }

    private def runScript(Map options, Closure<Integer> interpret) {
        needAgent(options.label ?: 'script')
        scripts << options.script
        int status = interpret(options.script)
        // Lets a test press the abort button.
        if (options.label && options.label == job.env.ABORT_AFTER) throw new Interruption(isActual: true)
        if (options.returnStatus) return status
        if (status != 0) error "script returned exit code $status"
    }

    private int launch(List words, Map<String, String> given, File output) {
        folder.mkdirs()
        def console = new File(controller.home, 'console')
        def builder = new ProcessBuilder(words*.toString()).directory(folder)
        builder.environment().clear()
        builder.environment().putAll(given.findAll { it.value })
        def process = builder.redirectOutput(output ?: console).redirectErrorStream(!output).redirectError(console).start()
        process.outputStream.close()
        int status = process.waitFor()
        log << console.getText('UTF-8')
        status
    }

    private File file(path) {
        needAgent('a file step')
        new File(folder, path.toString())
    }

    private File stashOf(name) { new File(controller.home, "stashes/$number/$name") }

    private void within(File inner, Closure body) {
        def outer = folder
        folder = inner
        try { body() } finally { folder = outer }
    }

    private static List<String> matching(File root, patterns) {
        def globs = patterns.toString().split(',').collect { root.toPath().fileSystem.getPathMatcher("glob:${it.trim()}") }
        List paths = []
        if (root.exists()) root.eachFileRecurse { if (it.file) paths << root.toPath().relativize(it.toPath()) }
        paths.findAll { path -> globs.any { it.matches(path) } }*.toString()
    }

    private void copy(File from, patterns, File to, mayBeEmpty) {
        def paths = matching(from, patterns)
        if (!paths && !mayBeEmpty) error "No files match $patterns"
        paths.each { path ->
            new File(to, path).parentFile.mkdirs()
            Files.copy(new File(from, path).toPath(), new File(to, path).toPath(),
                StandardCopyOption.REPLACE_EXISTING, StandardCopyOption.COPY_ATTRIBUTES)
        }
    }
}
