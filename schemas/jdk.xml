<?xml version="1.0" encoding="UTF-8"?>
<!-- The JDK's profiling events, with the names and fields by which `jfr view`, JMC and IntelliJ know them. -->
<Metadata>
  <Event name="jdk.ExecutionSample" label="Method Profiling Sample" category="Java Virtual Machine, Profiling">
    <Field name="sampledThread" type="Thread" label="Thread"/>
    <Field name="stackTrace" type="StackTrace" label="Stack Trace"/>
    <Field name="state" type="ThreadState" label="Thread State"/>
  </Event>
  <Event name="jdk.NativeMethodSample" label="Native Method Profiling Sample" category="Java Virtual Machine, Profiling">
    <Field name="sampledThread" type="Thread" label="Thread"/>
    <Field name="stackTrace" type="StackTrace" label="Stack Trace"/>
    <Field name="state" type="ThreadState" label="Thread State"/>
  </Event>

  <Event name="jdk.ObjectAllocationSample" label="Object Allocation Sample" category="Java Application" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="weight" type="long" contentType="bytes" label="Weight" description="The bytes that this sample stands for"/>
  </Event>
  <Event name="jdk.ObjectAllocationInNewTLAB" label="Allocation in New TLAB" category="Java Application" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="allocationSize" type="ulong" contentType="bytes" label="Size"/>
    <Field name="tlabSize" type="ulong" contentType="bytes" label="TLAB Size"/>
  </Event>
  <Event name="jdk.ObjectAllocationOutsideTLAB" label="Allocation outside TLAB" category="Java Application" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="allocationSize" type="ulong" contentType="bytes" label="Size"/>
  </Event>

  <Event name="jdk.JavaMonitorEnter" label="Java Monitor Blocked" category="Java Application" duration="true" thread="true" stackTrace="true">
    <Field name="monitorClass" type="Class" label="Monitor Class"/>
    <Field name="previousOwner" type="Thread" label="Previous Owner"/>
    <Field name="address" type="ulong" contentType="address" label="Address"/>
  </Event>
  <Event name="jdk.ThreadPark" label="Java Thread Park" category="Java Application" duration="true" thread="true" stackTrace="true">
    <Field name="parkedClass" type="Class" label="Blocker Class"/>
    <Field name="timeout" type="long" contentType="nanos" label="Timeout"/>
    <Field name="until" type="long" contentType="epochmillis" label="Deadline"/>
    <Field name="address" type="ulong" contentType="address" label="Address"/>
  </Event>

  <!-- The JDK has no events for these, so they are async-profiler's. A size is the bytes that the sample stands for. -->
  <Event name="profiler.WallClockSample" label="Wall-Clock Sample" category="Java Virtual Machine, Profiling">
    <Field name="sampledThread" type="Thread" label="Thread"/>
    <Field name="stackTrace" type="StackTrace" label="Stack Trace"/>
    <Field name="state" type="ThreadState" label="Thread State"/>
    <Field name="samples" type="uint" label="Samples"/>
    <Field name="timeSpan" type="long" contentType="tickspan" label="Time Span"/>
  </Event>
  <Event name="profiler.LiveObject" label="Live Object" category="Java Application" thread="true" stackTrace="true">
    <Field name="objectClass" type="Class" label="Object Class"/>
    <Field name="allocationSize" type="ulong" contentType="bytes" label="Size"/>
    <Field name="allocationTime" type="long" contentType="tickstamp" label="Allocation Time"/>
  </Event>
  <Event name="profiler.Malloc" label="Native Allocation" category="Java Virtual Machine, Native Memory" thread="true" stackTrace="true">
    <Field name="address" type="ulong" contentType="address" label="Address"/>
    <Field name="size" type="ulong" contentType="bytes" label="Size"/>
  </Event>
  <Event name="profiler.Free" label="Native Free" category="Java Virtual Machine, Native Memory" thread="true" stackTrace="true">
    <Field name="address" type="ulong" contentType="address" label="Address"/>
  </Event>

  <Event name="jdk.JVMInformation" label="JVM Information" category="Java Virtual Machine">
    <Field name="jvmName" type="string" label="JVM Name"/>
    <Field name="jvmVersion" type="string" label="JVM Version"/>
    <Field name="jvmArguments" type="string" label="JVM Arguments"/>
    <Field name="jvmFlags" type="string" label="JVM Flags File"/>
    <Field name="javaArguments" type="string" label="Java Application Arguments"/>
    <Field name="jvmStartTime" type="long" contentType="epochmillis" label="JVM Start Time"/>
    <Field name="pid" type="long" label="Process Id"/>
  </Event>
  <Event name="jdk.CPULoad" label="CPU Load" category="Operating System, Processor">
    <Field name="jvmUser" type="float" contentType="percentage" label="JVM User"/>
    <Field name="jvmSystem" type="float" contentType="percentage" label="JVM System"/>
    <Field name="machineTotal" type="float" contentType="percentage" label="Machine Total"/>
  </Event>
  <Event name="jdk.ActiveSetting" label="Recording Setting" category="Flight Recorder">
    <Field name="id" type="long" label="Event Type" description="The id of the event type that the setting is for"/>
    <Field name="name" type="string" label="Name"/>
    <Field name="value" type="string" label="Value"/>
  </Event>
</Metadata>
