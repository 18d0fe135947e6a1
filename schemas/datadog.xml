<?xml version="1.0" encoding="UTF-8"?>
<!--
  The events of Datadog's Java profiler, with its names and fields. A recording with custom attributes has one more field
  of type profiler.types.AttributeValue for each, after localRootSpanId.
-->
<Metadata>
  <Type name="datadog.types.ExecutionMode" label="Execution Mode" simple="true">
    <Field name="name" type="string"/>
  </Type>
  <Type name="profiler.types.AttributeValue" label="Attribute Value" simple="true">
    <Field name="value" type="string"/>
  </Type>
  <Type name="profiler.types.CounterName" label="Counter Name" simple="true">
    <Field name="value" type="string"/>
  </Type>

  <Event name="datadog.ExecutionSample" label="CPU Sample" category="Datadog, Profiling" thread="true" stackTrace="true">
    <Field name="state" type="ThreadState" label="Thread State"/>
    <Field name="mode" type="datadog.types.ExecutionMode" label="Execution Mode"/>
    <Field name="weight" type="long" label="Weight"/>
    <Field name="correlationId" type="long" label="Correlation Id"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <Event name="datadog.MethodSample" label="Wall-Clock Sample" category="Datadog, Profiling" thread="true" stackTrace="true">
    <Field name="state" type="ThreadState" label="Thread State"/>
    <Field name="mode" type="datadog.types.ExecutionMode" label="Execution Mode"/>
    <Field name="weight" type="long" label="Weight"/>
    <Field name="correlationId" type="long" label="Correlation Id"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>

  <!-- The weight counts objects, so a sample stands for size * weight bytes. -->
  <Event name="datadog.ObjectSample" label="Allocation Sample" category="Datadog, Profiling" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="size" type="long" contentType="bytes" label="Size"/>
    <Field name="weight" type="float" label="Weight"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <Event name="datadog.HeapLiveObject" label="Live Object" category="Datadog, Profiling" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="age" type="long" label="Age"/>
    <Field name="size" type="long" contentType="bytes" label="Size"/>
    <Field name="weight" type="float" label="Weight"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <Event name="datadog.HeapUsage" label="Heap Usage" category="Datadog, Profiling">
    <Field name="size" type="long" contentType="bytes" label="Size"/>
    <Field name="isLive" type="boolean" label="After a Collection"/>
  </Event>
  <Event name="datadog.NativeMemoryAllocation" label="Native Allocation" category="Datadog, Profiling" thread="true" stackTrace="true">
    <Field name="address" type="long" contentType="address" label="Address"/>
    <Field name="size" type="long" contentType="bytes" label="Size"/>
    <Field name="weight" type="float" label="Weight"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <!-- Only jfrtool's agent writes this: a sampled block has been freed. -->
  <Event name="datadog.NativeMemoryFree" label="Native Free" category="Datadog, Profiling" thread="true">
    <Field name="address" type="long" contentType="address" label="Address"/>
  </Event>
  <!-- Datadog declares the duration fourth, where the JDK misreads it. -->
  <Event name="datadog.NativeSocketEvent" label="Native Socket Operation" category="Datadog, Profiling" duration="true" thread="true" stackTrace="true">
    <Field name="operation" type="string" label="Operation"/>
    <Field name="remoteAddress" type="string" label="Remote Address"/>
    <Field name="bytesTransferred" type="long" contentType="bytes" label="Transferred"/>
    <Field name="weight" type="float" label="Weight"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>

  <!-- Only jfrtool's agent writes this. -->
  <Event name="datadog.Scope" label="Scope" category="Datadog, Profiling" duration="true" thread="true">
    <Field name="traceId" type="string" label="Trace Id" description="32 hexadecimal digits"/>
    <Field name="parentId" type="long" label="Parent Span Id"/>
    <Field name="operationName" type="string" pooled="true" label="Operation"/>
    <Field name="cpuTime" type="long" contentType="nanos" label="CPU Time"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <Event name="datadog.Endpoint" label="Endpoint" category="Datadog, Profiling" duration="true" thread="true" stackTrace="true">
    <Field name="endpoint" type="string" pooled="true" label="Endpoint"/>
    <Field name="operation" type="profiler.types.AttributeValue" label="Operation"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>
  <Event name="datadog.QueueTime" label="Queue Time" category="Datadog, Profiling" duration="true" thread="true">
    <Field name="origin" type="Thread" label="Origin"/>
    <Field name="task" type="Class" label="Task"/>
    <Field name="scheduler" type="Class" label="Scheduler"/>
    <Field name="queueType" type="Class" label="Queue Type"/>
    <Field name="queueLength" type="int" label="Queue Length"/>
    <Field name="spanId" type="long" label="Span Id"/>
    <Field name="localRootSpanId" type="long" label="Local Root Span Id"/>
  </Event>

  <Event name="datadog.WallClockSamplingEpoch" label="Wall-Clock Sampling Epoch" category="Datadog, Profiling">
    <Field name="duration" type="long" contentType="millis" label="Duration"/>
    <Field name="samplePoolSize" type="int" label="Threads"/>
    <Field name="numSuccessfulSamples" type="int" label="Samples"/>
    <Field name="numFailedSamples" type="int" label="Failed Samples"/>
    <Field name="numExitedThreads" type="int" label="Exited Threads"/>
    <Field name="numPermissionDenied" type="int" label="Denied Signals"/>
    <Field name="numSuppressedSampledRun" type="long" label="Suppressed Samples"/>
  </Event>
  <Event name="datadog.ProfilerSetting" label="Profiler Setting" category="Datadog, Profiling" duration="true" thread="true" stackTrace="true">
    <Field name="name" type="string" label="Name"/>
    <Field name="value" type="string" label="Value"/>
    <Field name="unit" type="string" label="Unit"/>
  </Event>
  <Event name="datadog.DatadogProfilerConfig" label="Profiler Configuration" category="Datadog, Profiling" duration="true" thread="true">
    <Field name="cpuInterval" type="long" contentType="millis" label="CPU Interval"/>
    <Field name="wallInterval" type="long" contentType="millis" label="Wall-Clock Interval"/>
    <Field name="allocInterval" type="long" contentType="bytes" label="Allocation Interval"/>
    <Field name="memleakInterval" type="long" contentType="bytes" label="Live-Heap Interval"/>
    <Field name="memleakCapacity" type="long" label="Live-Heap Capacity"/>
    <Field name="memleakTrackPercent" type="long" label="Live-Heap Share"/>
    <Field name="gcGenerations" type="boolean" label="Generations"/>
    <Field name="modeMask" type="int" label="Modes"/>
    <Field name="version" type="string" label="Version"/>
    <Field name="cpuEngine" type="string" label="CPU Engine"/>
  </Event>
  <Event name="datadog.DatadogProfilerClassRefCache" label="Class Reference Cache" category="Datadog, Profiling">
    <Field name="size" type="long" label="Entries"/>
  </Event>
  <Event name="datadog.ProfilerCounter" label="Profiler Counter" category="Datadog, Profiling">
    <Field name="name" type="profiler.types.CounterName" label="Name"/>
    <Field name="count" type="long" label="Count"/>
  </Event>
  <Event name="datadog.UnwindFailure" label="Unwind Failure" category="Datadog, Profiling">
    <Field name="kind" type="string" label="Kind"/>
    <Field name="name" type="string" label="Name"/>
    <Field name="count" type="long" label="Count"/>
  </Event>
</Metadata>
