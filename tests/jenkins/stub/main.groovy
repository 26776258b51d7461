// Reads one job a line as JSON, runs its Jenkinsfile, and answers with a line of JSON.
// One process serves a whole test, because Groovy starts slowly.
import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic

def controller = new Controller(library: new File(args[0]), home: new File(args[1]))
System.in.newReader('UTF-8').eachLine { line ->
    println JsonOutput.toJson(controller.run(new JsonSlurperClassic().parseText(line)))
    System.out.flush()
}
