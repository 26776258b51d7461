// `env`, which follows `node`, `withEnv` and `lock`.
class Environment {
    private Steps steps

    Environment(Steps steps) { this.steps = steps }

    def propertyMissing(String name) { steps.environment()[name] }
}
