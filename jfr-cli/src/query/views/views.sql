-- The views, in the language of `jfrtool query`, with a blank line between them. A header gives a view's group, layout,
-- name and title. A paragraph that starts with `-- or:` is a variant of the view before it, for a profiler's samples.
-- A column without AS takes its field's label from the recording. Headings keep the JDK's spelling, since scripts match them.
-- Types have no wildcards and stand in the JDK's order, since a view without rows names the first that is not declared.

-- environment table active-recordings: Active Recordings
SELECT LAST(recordingStart) AS 'Start', LAST(recordingDuration) AS 'Duration', LAST(name) AS 'Name',
  LAST(destination) AS 'Destination' [lines 5], LAST(maxAge) AS 'Max Age', LAST(maxSize) AS 'Max Size'
FROM ActiveRecording GROUP BY id ORDER BY 'Max Size'

-- environment table active-settings: Active Settings
SELECT id AS 'Event Type',
  LAST(value WHERE name = 'enabled') AS 'Enabled' [missing ''],
  LAST(value WHERE name = 'threshold') AS 'Threshold' [missing ''],
  LAST(value WHERE name = 'stackTrace') AS 'Stack Trace' [missing ''],
  LAST(value WHERE name = 'period') AS 'Period' [missing ''],
  LAST(value WHERE name = 'cutoff') AS 'Cutoff' [missing ''],
  LAST(value WHERE name = 'throttle') AS 'Throttle' [missing '']
FROM ActiveSetting WHERE name IN ('enabled', 'threshold', 'stackTrace', 'period', 'cutoff', 'throttle') GROUP BY id

-- application table allocation-by-class: Allocation by Class
SELECT objectClass AS 'Object Type', SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM ObjectAllocationSample GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- or: Allocation by Class
SELECT class AS 'Object Type', SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM profile.alloc GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- application table allocation-by-thread: Allocation by Thread
SELECT eventThread AS 'Thread', SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM ObjectAllocationSample GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- or: Allocation by Thread
SELECT thread AS 'Thread', SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM profile.alloc GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- application table allocation-by-site: Allocation by Site
SELECT stackTrace.topFrame, SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM ObjectAllocationSample GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- or: Allocation by Site
SELECT stackTrace.topFrame AS 'Method', SHARE(SUM(weight)) AS 'Allocation Pressure'
FROM profile.alloc GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- jvm table blocked-by-system-gc: Blocked by System.gc()
SELECT startTime, duration, stackTrace [lines 10] FROM SystemGC WHERE NOT invokedConcurrent ORDER BY 2 DESC LIMIT 25

-- application table class-loaders: Class Loaders
SELECT classLoader [missing 'null-bootstrap'], LAST(hiddenClassCount), LAST(classCount)
FROM ClassLoaderStatistics GROUP BY 1 ORDER BY 3 DESC

-- jvm table class-modifications: Class Modifications
SELECT LAST(duration) AS 'Time', LAST(stackTrace.topApplicationFrame) AS 'Requested By',
  LAST(eventType.label) AS 'Operation', LAST(classCount) AS 'Classes'
FROM RetransformClasses, RedefineClasses GROUP BY redefinitionId ORDER BY 1 DESC

-- jvm form compiler-configuration: Compiler Configuration
SELECT LAST(threadCount), LAST(dynamicCompilerThreadCount), LAST(tieredCompilation) FROM CompilerConfiguration

-- jvm form compiler-statistics: Compiler Statistics
SELECT LAST(compileCount), LAST(peakTimeSpent), LAST(totalTimeSpent), LAST(bailoutCount), LAST(osrCompileCount),
  LAST(standardCompileCount), LAST(osrBytesCompiled), LAST(standardBytesCompiled), LAST(nmethodsSize), LAST(nmethodCodeSize)
FROM CompilerStatistics

-- jvm table compiler-phases: Concurrent Compiler Phases
SELECT LAST(phaseLevel) AS 'Level', phase AS 'Phase', AVG(duration) AS 'Average', P95(duration) AS 'P95',
  MAX(duration) AS 'Longest', COUNT(*), SUM(duration) AS 'Total'
FROM CompilerPhase GROUP BY phase ORDER BY Level, Total DESC

-- environment form container-configuration: Container Configuration
SELECT LAST(containerType), LAST(cpuSlicePeriod), LAST(cpuQuota), LAST(cpuShares), LAST(effectiveCpuCount),
  LAST(memorySoftLimit), LAST(memoryLimit), LAST(swapMemoryLimit), LAST(hostTotalMemory)
FROM ContainerConfiguration

-- environment form container-cpu-usage: Container CPU Usage
SELECT LAST(cpuTime), LAST(cpuUserTime), LAST(cpuSystemTime) FROM ContainerCPUUsage

-- environment form container-memory-usage: Container Memory Usage
SELECT LAST(memoryFailCount), LAST(memoryUsage), LAST(swapMemoryUsage) FROM ContainerMemoryUsage

-- environment form container-io-usage: Container I/O Usage
SELECT LAST(serviceRequests), LAST(dataTransferred) FROM ContainerIOUsage

-- environment form container-cpu-throttling: Container CPU Throttling
SELECT LAST(cpuElapsedSlices), LAST(cpuThrottledSlices), LAST(cpuThrottledTime) FROM ContainerCPUThrottling

-- application table contention-by-thread: Contention by Thread
SELECT eventThread AS 'Thread', COUNT(*), AVG(duration) AS 'Avg', P90(duration) AS 'P90', MAX(duration) AS 'Max.'
FROM JavaMonitorEnter GROUP BY 1 ORDER BY 'Max.' DESC

-- or: Contention by Thread
SELECT thread AS 'Thread', COUNT(*), AVG(weight) AS 'Avg', P90(weight) AS 'P90', MAX(weight) AS 'Max.'
FROM profile.lock WHERE eventType.name = 'jdk.JavaMonitorEnter' GROUP BY 1 ORDER BY 'Max.' DESC

-- application table contention-by-class: Contention by Lock Class
SELECT monitorClass AS 'Lock Class', COUNT(*), AVG(duration) AS 'Avg.', P90(duration) AS 'P90', MAX(duration) AS 'Max.'
FROM JavaMonitorEnter GROUP BY 1 ORDER BY 'Max.' DESC

-- or: Contention by Lock Class
SELECT class AS 'Lock Class', COUNT(*), AVG(weight) AS 'Avg.', P90(weight) AS 'P90', MAX(weight) AS 'Max.'
FROM profile.lock WHERE eventType.name = 'jdk.JavaMonitorEnter' GROUP BY 1 ORDER BY 'Max.' DESC

-- application table contention-by-site: Contention by Site
SELECT stackTrace AS 'StackTrace', COUNT(*), AVG(duration) AS 'Avg.', MAX(duration) AS 'Max.'
FROM JavaMonitorEnter GROUP BY 1 ORDER BY 'Max.' DESC

-- or: Contention by Site
SELECT stackTrace AS 'StackTrace', COUNT(*), AVG(weight) AS 'Avg.', MAX(weight) AS 'Max.'
FROM profile.lock WHERE eventType.name = 'jdk.JavaMonitorEnter' GROUP BY 1 ORDER BY 'Max.' DESC

-- application table contention-by-address: Contention by Monitor Address
SELECT address AS 'Monitor Address', monitorClass AS 'Class', COUNT(DISTINCT eventThread) AS 'Threads' [stretch],
  MAX(duration) AS 'Max Duration'
FROM JavaMonitorEnter GROUP BY 1, 2 ORDER BY 4 DESC

-- application table deprecated-methods-for-removal: Deprecated Methods for Removal
SELECT method AS 'Deprecated Method' [tail],
  SET(stackTrace.topFrame.method.type) AS 'Called from Class' [lines 10000, tail]
FROM DeprecatedInvocation WHERE forRemoval GROUP BY 1

-- environment form cpu-information: CPU Information
SELECT FIRST(cpu), FIRST(sockets), FIRST(cores), FIRST(hwThreads), FIRST(description) FROM CPUInformation

-- environment form cpu-load: CPU Load Statistics
SELECT MIN(jvmUser) AS 'JVM User (Minimum)', AVG(jvmUser) AS 'JVM User (Average)', MAX(jvmUser) AS 'JVM User (Maximum)',
  MIN(jvmSystem) AS 'JVM System (Minimum)', AVG(jvmSystem) AS 'JVM System (Average)',
  MAX(jvmSystem) AS 'JVM System (Maximum)', MIN(machineTotal) AS 'Machine Total (Minimum)',
  AVG(machineTotal) AS 'Machine Total (Average)', MAX(machineTotal) AS 'Machine Total (Maximum)'
FROM CPULoad

-- environment table cpu-load-samples: CPU Load
SELECT startTime, jvmUser, jvmSystem, machineTotal FROM CPULoad

-- environment form cpu-tsc: CPU Time Stamp Counter
SELECT LAST(fastTimeAutoEnabled), LAST(fastTimeEnabled), LAST(fastTimeFrequency), LAST(osFrequency) FROM CPUTimeStampCounter

-- jvm table deoptimizations-by-reason: Deoptimization by Reason
SELECT reason, COUNT(*) [stretch] FROM Deoptimization GROUP BY 1 ORDER BY 2 DESC

-- jvm table deoptimizations-by-site: Deoptimization by Site
SELECT method, LAST(lineNumber), LAST(bci), COUNT(*) [stretch] FROM Deoptimization GROUP BY 1 ORDER BY 4 DESC

-- environment table events-by-count: Event Types by Count
SELECT eventType.label, COUNT(*) FROM * GROUP BY 1 ORDER BY 2 DESC

-- environment table events-by-name: Event Types by Name
SELECT eventType.label, COUNT(*) FROM * GROUP BY 1

-- environment table environment-variables: Environment Variables
SELECT key, LAST(value) [lines 20] FROM InitialEnvironmentVariable GROUP BY 1

-- application form exception-count: Exception Statistics
SELECT DIFF(throwables) AS 'Exceptions Thrown' FROM ExceptionStatistics

-- application table exception-by-type: Exceptions by Type
SELECT thrownClass AS 'Class', COUNT(*) [stretch] FROM JavaErrorThrow, JavaExceptionThrow GROUP BY 1 ORDER BY 2 DESC

-- application table exception-by-message: Exceptions by Message
SELECT message AS 'Message', COUNT(*) [stretch] FROM JavaErrorThrow, JavaExceptionThrow GROUP BY 1 ORDER BY 2 DESC

-- application table exception-by-site: Exceptions by Site
SELECT stackTrace.topNotInitFrame, COUNT(*) FROM JavaErrorThrow, JavaExceptionThrow GROUP BY 1 ORDER BY 2 DESC

-- application table file-reads-by-path: File Reads by Path
SELECT path AS 'Path' [lines 5], COUNT(*) AS 'Reads', SUM(bytesRead) AS 'Total Read' FROM FileRead GROUP BY 1 ORDER BY 3 DESC

-- application table file-writes-by-path: File Writes by Path
SELECT path AS 'Path' [lines 5], COUNT(*) AS 'Writes', SUM(bytesWritten) AS 'Total Written'
FROM FileWrite GROUP BY 1 ORDER BY 3 DESC

-- application table finalizers: Finalizers
SELECT finalizableClass, LAST(objects), LAST(totalFinalizersRun)
FROM FinalizerStatistics GROUP BY 1, finalizableClass.classLoader
HAVING MAX(endTime) = HIGHEST(MAX(endTime)) ORDER BY 2 DESC

-- jvm table gc: Garbage Collections
SELECT LAST(GarbageCollection.startTime) AS 'Start', gcId,
  LAST(COALESCE(YoungGarbageCollection.eventType.label, OldGarbageCollection.eventType.label)) AS 'Type' [missing 'Unknown'],
  LAST(heapUsed WHERE when = 'Before GC') AS 'Heap Before GC', LAST(heapUsed WHERE when = 'After GC') AS 'Heap After GC',
  LAST(longestPause) AS 'Longest Pause'
FROM GarbageCollection, GCHeapSummary, OldGarbageCollection, YoungGarbageCollection GROUP BY gcId ORDER BY Start

-- jvm table gc-concurrent-phases: Concurrent GC Phases
SELECT name AS 'Name', AVG(duration) AS 'Average', P95(duration) AS 'P95', MAX(duration) AS 'Longest', COUNT(*),
  SUM(duration) AS 'Total'
FROM GCPhaseConcurrent, GCPhaseConcurrentLevel1 GROUP BY name ORDER BY Total DESC

-- jvm table gc-parallel-phases: Parallel GC Phases
SELECT name AS 'Name', AVG(duration) AS 'Average', P95(duration) AS 'P95', MAX(duration) AS 'Longest', COUNT(*),
  SUM(duration) AS 'Total'
FROM GCPhaseParallel GROUP BY name ORDER BY Total DESC

-- jvm form gc-configuration: GC Configuration
SELECT LAST(youngCollector) AS 'Young GC', LAST(oldCollector) AS 'Old GC', LAST(parallelGCThreads) AS 'Parallel GC Threads',
  LAST(concurrentGCThreads) AS 'Concurrent GC Threads', LAST(usesDynamicGCThreads) AS 'Dynamic GC Threads',
  LAST(isExplicitGCConcurrent) AS 'Concurrent Explicit GC', LAST(isExplicitGCDisabled) AS 'Disable Explicit GC',
  LAST(pauseTarget) AS 'Pause Target', LAST(gcTimeRatio) AS 'GC Time Ratio'
FROM GCConfiguration

-- jvm table gc-references: GC References
SELECT LAST(startTime) AS 'Time', gcId, LAST(count WHERE type = 'Soft reference') AS 'Soft Ref.',
  LAST(count WHERE type = 'Weak reference') AS 'Weak Ref.', LAST(count WHERE type = 'Phantom reference') AS 'Phantom Ref.',
  LAST(count WHERE type = 'Final reference') AS 'Final Ref.', SUM(count) AS 'Total Count'
FROM GCReferenceStatistics GROUP BY gcId

-- jvm table gc-pause-phases: GC Pause Phases
SELECT LAST(eventType.label) AS 'Type', name AS 'Name', AVG(duration) AS 'Average', P95(duration) AS 'P95',
  MAX(duration) AS 'Longest', COUNT(*), SUM(duration) AS 'Total'
FROM GCPhasePause, GCPhasePauseLevel1, GCPhasePauseLevel2, GCPhasePauseLevel3, GCPhasePauseLevel4
GROUP BY name ORDER BY Type, Total DESC

-- jvm form gc-pauses: GC Pauses
SELECT SUM(duration) AS 'Total Pause Time', COUNT(*) AS 'Number of Pauses', MIN(duration) AS 'Minimum Pause Time',
  MEDIAN(duration) AS 'Median Pause Time', AVG(duration) AS 'Average Pause Time', P90(duration) AS 'P90 Pause Time',
  P95(duration) AS 'P95 Pause Time', P99(duration) AS 'P99 Pause Time', P999(duration) AS 'P99.9% Pause Time',
  MAX(duration) AS 'Maximum Pause Time'
FROM GCPhasePause

-- jvm table gc-allocation-trigger: GC Allocation Trigger
SELECT stackTrace.topApplicationFrame AS 'Trigger Method (Non-JDK)', COUNT(*), SUM(size) AS 'Total Requested'
FROM AllocationRequiringGC GROUP BY 1 ORDER BY 3, 2

-- jvm form gc-cpu-time: GC CPU Time
SELECT SUM(userTime) AS 'GC User Time', SUM(systemTime) AS 'GC System Time', SUM(realTime) AS 'GC Wall Clock Time',
  DIFF(startTime) AS 'Total Time', COUNT(*) AS 'GC Count'
FROM GCCPUTime

-- jvm form heap-configuration: Heap Configuration
SELECT LAST(initialSize), LAST(minSize), LAST(maxSize), LAST(usesCompressedOops), LAST(compressedOopsMode)
FROM GCHeapConfiguration

-- application table hot-methods: Java Methods that Execute the Most
SELECT stackTrace.topFrame, COUNT(*) AS 'Samples', SHARE(COUNT(*)) FROM ExecutionSample GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- or: Java Methods that Execute the Most
SELECT stackTrace.topFrame AS 'Method', SUM(samples) AS 'Samples', SHARE(SUM(weight))
FROM profile.cpu GROUP BY 1 ORDER BY 3 DESC LIMIT 25

-- or: Java Methods that Execute or Wait the Most (Wall Clock)
SELECT stackTrace.topFrame AS 'Method', SUM(samples) AS 'Samples', SHARE(SUM(weight))
FROM profile.wall GROUP BY 1 ORDER BY 3 DESC LIMIT 25

-- application table cpu-time-hot-methods: Java Methods that Execute the Most from CPU Time Sampler
SELECT stackTrace.topFrame, COUNT(*) AS 'Samples', SHARE(COUNT(*)) FROM CPUTimeSample GROUP BY 1 ORDER BY 2 DESC LIMIT 25

-- application form cpu-time-statistics: CPU Time Sample Statistics
SELECT COUNT(* WHERE NOT failed) AS 'Successful Samples', COUNT(* WHERE failed) AS 'Failed Samples',
  COUNT(* WHERE biased) AS 'Biased Samples', COUNT(CPUTimeSample.startTime) AS 'Total Samples',
  SUM(lostSamples) AS 'Lost Samples'
FROM CPUTimeSample, CPUTimeSamplesLost

-- jvm table jdk-agents: JDK Agents
SELECT initializationTime AS 'Time', initializationDuration AS 'Initialization', name AS 'Name' [lines 10, tail],
  options AS 'Options' [lines 10]
FROM JavaAgent, NativeAgent GROUP BY 1, 2, 3, 4

-- environment table jvm-flags: Command Line Flags
SELECT name, LAST(COALESCE(value, newValue))
FROM IntFlag, UnsignedIntFlag, BooleanFlag, LongFlag, UnsignedLongFlag, DoubleFlag, StringFlag, IntFlagChanged,
  UnsignedIntFlagChanged, BooleanFlagChanged, LongFlagChanged, UnsignedLongFlagChanged, DoubleFlagChanged, StringFlagChanged
GROUP BY 1

-- jvm form jvm-information: JVM Information
SELECT LAST(pid) AS 'PID', LAST(jvmStartTime) AS 'VM Start', LAST(jvmName) AS 'Name', LAST(jvmVersion) AS 'Version',
  LAST(jvmArguments) AS 'VM Arguments', LAST(javaArguments) AS 'Program Arguments'
FROM JVMInformation

-- application table latencies-by-type: Latencies by Type
SELECT eventType.label, COUNT(*), AVG(duration) AS 'Average', P99(duration) AS 'P 99', MAX(duration) AS 'Longest',
  SUM(duration) AS 'Total'
FROM JavaMonitorWait, JavaMonitorEnter, ThreadPark, ThreadSleep, SocketRead, SocketWrite, FileWrite, FileRead
GROUP BY 1 ORDER BY Total DESC

-- application table memory-leaks-by-class: Memory Leak Candidates by Class
SELECT LAST(allocationTime) AS 'Alloc. Time', object.type AS 'Object Class', LAST(objectAge) AS 'Object Age',
  LAST(lastKnownHeapUsage) AS 'Heap Usage'
FROM OldObjectSample GROUP BY 2 HAVING MAX(endTime) = HIGHEST(MAX(endTime)) ORDER BY 1

-- or: Memory Leak Candidates by Class
SELECT class AS 'Object Class', SUM(samples) AS 'Samples', SUM(weight) AS 'Live Size', SHARE(SUM(weight))
FROM profile.live GROUP BY 1 ORDER BY 3 DESC

-- application table memory-leaks-by-site: Memory Leak Candidates by Site
SELECT LAST(allocationTime) AS 'Alloc. Time', stackTrace.topApplicationFrame AS 'Application Method',
  LAST(objectAge) AS 'Object Age', LAST(lastKnownHeapUsage) AS 'Heap Usage'
FROM OldObjectSample GROUP BY 2 HAVING MAX(endTime) = HIGHEST(MAX(endTime)) ORDER BY 1

-- or: Memory Leak Candidates by Site
SELECT stackTrace.topApplicationFrame AS 'Application Method', SUM(samples) AS 'Samples', SUM(weight) AS 'Live Size',
  SHARE(SUM(weight))
FROM profile.live GROUP BY 1 ORDER BY 3 DESC

-- application table method-timing: Method Timing
SELECT method AS 'Timed Method', LAST(invocations) AS 'Invocations', LAST(minimum) AS 'Minimum Time' [decimals 6],
  LAST(average) AS 'Average Time' [decimals 6], LAST(maximum) AS 'Maximum Time' [decimals 6]
FROM jdk.MethodTiming GROUP BY 1, method.type.classLoader HAVING MAX(endTime) = HIGHEST(MAX(endTime)) ORDER BY 4 DESC

-- application table method-calls: Method Calls
SELECT method AS 'Traced Method', stackTrace.topFrame.method AS 'Caller', COUNT(*) AS 'Invocations'
FROM jdk.MethodTrace GROUP BY 1, 2 ORDER BY 3 DESC

-- application table modules: Modules
SELECT source.name FROM ModuleRequire GROUP BY 1

-- application table monitor-inflation: Monitor Inflation
SELECT stackTrace, monitorClass, COUNT(*), SUM(duration) AS 'Total Duration'
FROM jdk.JavaMonitorInflate GROUP BY 1, 2 ORDER BY 4 DESC

-- environment table native-libraries: Native Libraries
SELECT name [lines 2], LAST(baseAddress), LAST(topAddress) FROM NativeLibrary GROUP BY 1

-- environment table native-library-failures: Native Library Load/Unload Failures
SELECT eventType.label AS 'Operation', name AS 'Library' [tail], errorMessage AS 'Error Message' [lines 10]
FROM NativeLibraryUnload, NativeLibraryLoad WHERE NOT success ORDER BY 1

-- jvm table native-memory-committed: Native Memory Committed
SELECT type AS 'Memory Type', FIRST(committed) AS 'First Observed', AVG(committed) AS 'Average',
  LAST(committed) AS 'Last Observed', MAX(committed) AS 'Maximum'
FROM NativeMemoryUsage GROUP BY 1 ORDER BY Maximum DESC

-- jvm table native-memory-reserved: Native Memory Reserved
SELECT type AS 'Memory Type', FIRST(reserved) AS 'First Observed', AVG(reserved) AS 'Average',
  LAST(reserved) AS 'Last Observed', MAX(reserved) AS 'Maximum'
FROM NativeMemoryUsage GROUP BY 1 ORDER BY Maximum DESC

-- application table native-methods: Waiting or Executing Native Methods
SELECT stackTrace.topFrame, COUNT(*) AS 'Samples' FROM NativeMethodSample GROUP BY 1 ORDER BY 2 DESC

-- environment table network-utilization: Network Utilization
SELECT networkInterface, AVG(readRate) AS 'Avg. Read Rate', MAX(readRate) AS 'Max. Read Rate',
  AVG(writeRate) AS 'Avg. Write Rate', MAX(writeRate) AS 'Max. Write Rate'
FROM NetworkUtilization GROUP BY 1 ORDER BY 5, 4, 3, 2

-- application table object-statistics: Objects Occupying More than 1%
SELECT objectClass AS 'Class', LAST(count) AS 'Count', LAST(totalSize) AS 'Heap Space', DIFF(totalSize) AS 'Increase'
FROM ObjectCountAfterGC, ObjectCount GROUP BY 1, objectClass.classLoader
HAVING MAX(endTime) = HIGHEST(MAX(endTime)) ORDER BY 3 DESC

-- application table pinned-threads: Pinned Virtual Threads
SELECT stackTrace.topApplicationFrame, COUNT(*) AS 'Pinned Count', MAX(duration) AS 'Longest Pinning',
  SUM(duration) AS 'Total Time Pinned'
FROM VirtualThreadPinned GROUP BY 1 ORDER BY 4 DESC

-- application table thread-count: Java Thread Statistics
SELECT * FROM JavaThreadStatistics

-- environment form recording: Recording Information
SELECT COUNT(*) AS 'Event Count', FIRST(startTime) AS 'First Recorded Event', LAST(startTime) AS 'Last Recorded Event',
  DIFF(startTime) AS 'Length of Recorded Events', LAST(jdk.Shutdown.reason) AS 'Dump Reason'
FROM *

-- jvm table safepoints: Safepoints
SELECT LAST(SafepointBegin.startTime) AS 'Start Time',
  DIFF(COALESCE(SafepointBegin.startTime, SafepointEnd.startTime)) AS 'Duration' [left],
  LAST(SafepointStateSynchronization.duration) AS 'State Syncronization',
  LAST(jniCriticalThreadCount) AS 'JNI Critical Threads', LAST(totalThreadCount) AS 'Total Threads'
FROM SafepointBegin, SafepointEnd, SafepointStateSynchronization GROUP BY safepointId ORDER BY 1

-- jvm table longest-compilations: Longest Compilations
SELECT startTime, duration, method, compileLevel, succeded FROM Compilation ORDER BY duration DESC LIMIT 25

-- application table longest-class-loading: Longest Class Loading
SELECT startTime AS 'Time', loadedClass AS 'Loaded Class', duration AS 'Load Time' FROM ClassLoad ORDER BY 3 DESC LIMIT 25

-- environment table system-properties: System Properties at Startup
SELECT key, LAST(value) [lines 25] FROM InitialSystemProperty GROUP BY 1

-- application table socket-writes-by-host: Socket Writes by Host
SELECT host AS 'Host' [lines 2], COUNT(*) AS 'Writes', SUM(bytesWritten) AS 'Total Written'
FROM SocketWrite GROUP BY 1 ORDER BY 3 DESC

-- application table socket-reads-by-host: Socket Reads by Host
SELECT host AS 'Host' [lines 2], COUNT(*) AS 'Reads', SUM(bytesRead) AS 'Total Read' FROM SocketRead GROUP BY 1 ORDER BY 3 DESC

-- environment form system-information: System Information
SELECT LAST(totalSize) AS 'Total Physical Memory Size', LAST(osVersion) AS 'OS Version', LAST(name) AS 'Virtualization',
  LAST(cpu) AS 'CPU Type', LAST(cores) AS 'Number of Cores', LAST(hwThreads) AS 'Number of Hardware Threads',
  LAST(sockets) AS 'Number of Sockets', LAST(description) AS 'CPU Description'
FROM CPUInformation, PhysicalMemory, OSInformation, VirtualizationInformation

-- environment table system-processes: System Processes
SELECT FIRST(startTime) AS 'First Observed', LAST(startTime) AS 'Last Observed', pid AS 'PID',
  FIRST(commandLine) AS 'Command Line' [tail]
FROM SystemProcess GROUP BY pid ORDER BY 4

-- jvm form tlabs: Thread Local Allocation Buffers
SELECT COUNT(tlabSize) AS 'Inside TLAB Count', MIN(tlabSize) AS 'Inside TLAB Minimum Size',
  AVG(tlabSize) AS 'Inside TLAB Average Size', MAX(tlabSize) AS 'Inside TLAB Maximum Size',
  SUM(tlabSize) AS 'Inside TLAB Total Allocation',
  COUNT(ObjectAllocationOutsideTLAB.allocationSize) AS 'Outside TLAB Count',
  MIN(ObjectAllocationOutsideTLAB.allocationSize) AS 'OutSide TLAB Minimum Size',
  AVG(ObjectAllocationOutsideTLAB.allocationSize) AS 'Outside TLAB Average Size',
  MAX(ObjectAllocationOutsideTLAB.allocationSize) AS 'Outside TLAB Maximum Size',
  SUM(ObjectAllocationOutsideTLAB.allocationSize) AS 'Outside TLAB Total Allocation'
FROM ObjectAllocationInNewTLAB, ObjectAllocationOutsideTLAB

-- application table thread-allocation: Thread Allocation Statistics
SELECT thread AS 'Thread', LAST(allocated) AS 'Allocated', SHARE(LAST(allocated)) AS 'Percentage'
FROM ThreadAllocationStatistics GROUP BY 1 ORDER BY 2 DESC

-- application table thread-cpu-load: Thread CPU Load
SELECT eventThread AS 'Thread', LAST(system) AS 'System', LAST(user) AS 'User' FROM ThreadCPULoad GROUP BY 1 ORDER BY 3 DESC

-- application table thread-start: Platform Thread Start by Method
SELECT LAST(ThreadStart.startTime) AS 'Start Time', LAST(stackTrace) AS 'Stack Trace', eventThread AS 'Thread',
  DIFF(startTime) AS 'Duration' [left]
FROM ThreadStart, ThreadEnd GROUP BY eventThread ORDER BY 4 DESC

-- jvm table vm-operations: VM Operations
SELECT operation AS 'VM Operation', AVG(duration) AS 'Average Duration', MAX(duration) AS 'Longest Duration', COUNT(*),
  SUM(duration) AS 'Total Duration'
FROM jdk.ExecuteVMOperation GROUP BY 1 ORDER BY 5 DESC

-- profiler table wall-clock-hot-methods: Java Methods that Execute or Wait the Most (Wall Clock)
SELECT stackTrace.topFrame AS 'Method', SUM(samples) AS 'Samples', SHARE(SUM(weight)) AS 'Percent'
FROM profile.wall GROUP BY 1 ORDER BY 3 DESC LIMIT 25

-- profiler table endpoints: Endpoints
SELECT endpoint AS 'Endpoint', COUNT(DISTINCT Endpoint.localRootSpanId) AS 'Requests',
  AVG(duration WHERE duration > 0s) AS 'Avg. Duration', SUM(wallTime) AS 'Sampled Wall Time', SUM(cpuTime) AS 'CPU Time',
  SHARE(SUM(cpuTime)) AS 'CPU Share', SUM(allocated) AS 'Allocated'
FROM datadog.Endpoint, profile.cpu, profile.wall, profile.alloc WHERE endpoint IS NOT NULL
GROUP BY 1 ORDER BY 'CPU Time' DESC, Requests DESC

-- profiler table scopes: Scopes by Operation
SELECT operationName AS 'Operation', COUNT(*) AS 'Count', AVG(duration) AS 'Average', P99(duration) AS 'P99',
  MAX(duration) AS 'Longest', SUM(duration) AS 'Wall Time', SUM(cpuTime) AS 'CPU Time',
  SUM(cpuTime) / SUM(duration WHERE cpuTime IS NOT NULL) AS 'On CPU'
FROM datadog.Scope GROUP BY 1 ORDER BY 'Wall Time' DESC
