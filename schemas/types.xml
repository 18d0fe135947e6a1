<?xml version="1.0" encoding="UTF-8"?>
<!-- The annotations and well-known types. Every schema can use them without declaring them. -->
<Metadata>
  <AnnotationType name="jdk.jfr.ContentType"/>
  <AnnotationType name="jdk.jfr.Contextual"/>
  <AnnotationType name="jdk.jfr.Experimental"/>
  <AnnotationType name="jdk.jfr.Label">
    <Field name="value" type="string"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Description">
    <Field name="value" type="string"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Category">
    <Field name="value" type="string" array="true"/>
  </AnnotationType>

  <!-- `jfr print` shows a unit only if its annotation is a content type. -->
  <AnnotationType name="jdk.jfr.Timestamp">
    <Annotation type="jdk.jfr.ContentType"/>
    <Field name="value" type="string"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Timespan">
    <Annotation type="jdk.jfr.ContentType"/>
    <Field name="value" type="string"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.DataAmount">
    <Annotation type="jdk.jfr.ContentType"/>
    <Field name="value" type="string"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Frequency">
    <Annotation type="jdk.jfr.ContentType"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.MemoryAddress">
    <Annotation type="jdk.jfr.ContentType"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Percentage">
    <Annotation type="jdk.jfr.ContentType"/>
  </AnnotationType>
  <AnnotationType name="jdk.jfr.Unsigned">
    <Annotation type="jdk.jfr.ContentType"/>
  </AnnotationType>

  <Type name="jdk.types.Symbol" label="Symbol" simple="true">
    <Field name="string" type="string"/>
  </Type>
  <Type name="jdk.types.FrameType" label="Frame Type" simple="true">
    <Field name="description" type="string"/>
  </Type>
  <Type name="jdk.types.ThreadState" label="Thread State" simple="true">
    <Field name="name" type="string"/>
  </Type>

  <Type name="java.lang.Thread" label="Thread">
    <Field name="osName" type="string" label="OS Name"/>
    <Field name="osThreadId" type="long" label="OS Thread Id"/>
    <Field name="javaName" type="string" label="Java Name"/>
    <Field name="javaThreadId" type="long" label="Java Thread Id"/>
    <Field name="group" type="ThreadGroup" label="Group"/>
    <Field name="virtual" type="boolean" label="Virtual"/>
  </Type>
  <Type name="jdk.types.ThreadGroup" label="Thread Group">
    <Field name="parent" type="ThreadGroup" label="Parent"/>
    <Field name="name" type="string" label="Name"/>
  </Type>

  <Type name="jdk.types.StackTrace" label="Stack Trace">
    <Field name="truncated" type="boolean" label="Truncated"/>
    <Field name="frames" type="StackFrame" struct="true" array="true" label="Frames"/>
  </Type>
  <Type name="jdk.types.StackFrame" label="Stack Frame">
    <Field name="method" type="Method" label="Method"/>
    <Field name="lineNumber" type="int" label="Line"/>
    <Field name="bytecodeIndex" type="int" label="Bytecode Index"/>
    <Field name="type" type="FrameType" label="Frame Type"/>
  </Type>
  <Type name="jdk.types.Method" label="Method">
    <Field name="type" type="Class" label="Class"/>
    <Field name="name" type="Symbol" label="Name"/>
    <Field name="descriptor" type="Symbol" label="Descriptor"/>
    <Field name="modifiers" type="int" label="Modifiers"/>
    <Field name="hidden" type="boolean" label="Hidden"/>
  </Type>
  <Type name="java.lang.Class" label="Class">
    <Field name="classLoader" type="ClassLoader" label="Class Loader"/>
    <Field name="name" type="Symbol" label="Name"/>
    <Field name="package" type="Package" label="Package"/>
    <Field name="modifiers" type="int" label="Modifiers"/>
  </Type>
  <Type name="jdk.types.ClassLoader" label="Class Loader">
    <Field name="type" type="Class" label="Class"/>
    <Field name="name" type="Symbol" label="Name"/>
  </Type>
  <Type name="jdk.types.Package" label="Package">
    <Field name="name" type="Symbol" label="Name"/>
    <Field name="exported" type="boolean" label="Exported"/>
  </Type>
</Metadata>
